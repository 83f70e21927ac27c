// Which slots move together. While a slot is open, its commands on several keys may be answered
// with TRYAGAIN, and clients retry only so often. So a round is some tens of milliseconds' work.
#include "migrate/cluster/cluster.h"

// Work is counted in small keys.
enum {
    SLOT_WORK = 32,
    BYTES_A_KEY = 4096,
    LEAST_WORK = 512, // that a source is allowed in a round
    MOST_WORK = 4096,
    SOURCES_A_DESTINATION = 4,
    ROUNDS_A_SECOND = 20, // under a rate
    GROWTH_DIVISOR = 4
};
static const double longest_round = 0.07; // seconds; redis-py gives up after 0.1

// In order of precedence. A round has slots of one kind, so that a large one holds no small one
// open. A slow start begins with slots that have keys, since clients may never ask for the others.
typedef enum { OPEN, STARTING, SMALL, LARGE, KIND_OF_SLOT_COUNT } slot_kind;

static uint64_t work_of(const slot_move *move) {
    return SLOT_WORK + move->keys + move->bytes / BYTES_A_KEY;
}

static slot_kind kind_of(const cluster *self, const slot_move *move) {
    return move->is_open                               ? OPEN
           : work_of(move) > LARGE_SLOT                ? LARGE
           : move->keys && is_starting(self, move->to) ? STARTING
                                                       : SMALL;
}

static bool is_safe(const slot_move *move) {
    const cluster_node *from = move->from;
    // Besides upsetting the epochs, two nodes that MIGRATE to each other would both be blocked.
    bool has_both_roles = from->taking || move->to->giving;
    // A primary that loses its last slot turns into a replica, and can take no more.
    bool retires_early = from->incoming && from->giving + 1 == from->view.self->slot_count;
    return !has_both_roles && !retires_early;
}

// What a source can do in time, at the pace of the latest round. That is far slower over a long
// link, or on Valkey, which waits for its replicas after each SETSLOT.
static uint64_t allowed_work(const cluster *self) {
    uint64_t done = 0;
    FOR_EACH_NODE(node, self) {
        done = node->giving ? HR_MAX(done, node->work) : done;
    }
    double work = done ? (double)done * longest_round / self->round_seconds : 0;
    return (uint64_t)HR_MAX(LEAST_WORK, HR_MIN(work, MOST_WORK));
}

static bool has_room(const cluster *self, const slot_move *move, uint64_t allowed) {
    const cluster_node *to = move->to;
    // Even without clients a node grows by steps, so that a MIGRATE that cannot work meets one
    // slot.
    size_t more_slots = is_starting(self, to) ? 0 : to->view.self->slot_count / GROWTH_DIVISOR;
    return move->from->work < allowed && to->work < SOURCES_A_DESTINATION * allowed &&
           to->taking <= more_slots;
}

static void add_slots(cluster *self, slot_kind kind, uint64_t allowed) {
    double rate = self->options.rate;
    uint64_t keys = 0;
    FOR_EACH_MOVE(move, self) {
        if (!move->from || kind_of(self, move) != kind || !is_safe(move) ||
            (kind != OPEN && !has_room(self, move, allowed))) {
            continue;
        }
        uint64_t work = HR_MIN(work_of(move), MOST_WORK);
        move->from->giving++;
        move->from->work += work;
        move->to->taking++;
        move->to->work += work;
        move->is_drained = false;
        self->round[self->round_count++] = move;
        keys += move->keys;
        if (kind != OPEN && rate > 0 && (double)keys >= rate / ROUNDS_A_SECOND) {
            return;
        }
    }
}

bool choose_round(cluster *self) {
    uint64_t allowed = allowed_work(self);
    FOR_EACH_NODE(node, self) {
        node->giving = node->taking = node->work = 0;
    }
    self->round_count = 0;
    for (slot_kind kind = OPEN; kind < KIND_OF_SLOT_COUNT && !self->round_count; kind++) {
        add_slots(self, kind, allowed);
    }
    return self->round_count ||
           log_refusal(self->log, CAUSE_OTHER,
                       "the remaining nodes would each give up their only slot before taking "
                       "another, and so turn into replicas; go by way of a ring that leaves one "
                       "of them a second slot");
}
