// Which slots move together. While a slot is open, its commands on several keys may be answered
// with TRYAGAIN, and clients retry only so often. So a round is some tens of milliseconds' work.
#include "migrate/cluster/cluster.h"

// Work is counted in small keys.
enum {
    SLOT_WORK = 32,
    BYTES_A_KEY = 4096,
    SOURCE_WORK = 4096,
    DESTINATION_WORK = 4 * SOURCE_WORK,
    ROUNDS_A_SECOND = 20, // under a rate
    GROWTH_DIVISOR = 4
};

// In order of precedence. A round has slots of one kind, so that a large one holds no small one
// open.
typedef enum { OPEN, SMALL, LARGE, KIND_OF_SLOT_COUNT } slot_kind;

static uint64_t work_of(const slot_move *move) {
    return SLOT_WORK + move->keys + move->bytes / BYTES_A_KEY;
}

static slot_kind kind_of(const slot_move *move) {
    return move->is_open ? OPEN : work_of(move) > LARGE_SLOT ? LARGE : SMALL;
}

static bool is_safe(const slot_move *move) {
    const cluster_node *from = move->from;
    // Besides upsetting the epochs, two nodes that MIGRATE to each other would both be blocked.
    bool has_both_roles = from->taking || move->to->giving;
    // A primary that loses its last slot turns into a replica, and can take no more.
    bool retires_early = from->incoming && from->giving + 1 == from->view.self->slot_count;
    return !has_both_roles && !retires_early;
}

static bool has_room(const slot_move *move) {
    const cluster_node *to = move->to;
    // A new node starts slowly, so that a MIGRATE that cannot work meets one slot, and so that most
    // clients learn of the node from MOVED. Some cannot follow ASK to a node that they do not know.
    return move->from->work < SOURCE_WORK && to->work < DESTINATION_WORK &&
           to->taking <= to->view.self->slot_count / GROWTH_DIVISOR;
}

static void add_slots(cluster *self, slot_kind kind) {
    double rate = self->options.rate;
    uint64_t keys = 0;
    FOR_EACH_MOVE(move, self) {
        if (!move->from || kind_of(move) != kind || !is_safe(move) ||
            (kind != OPEN && !has_room(move))) {
            continue;
        }
        uint64_t work = HR_MIN(work_of(move), SOURCE_WORK);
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
    FOR_EACH_NODE(node, self) {
        node->giving = node->taking = node->work = 0;
    }
    self->round_count = 0;
    for (slot_kind kind = OPEN; kind < KIND_OF_SLOT_COUNT && !self->round_count; kind++) {
        add_slots(self, kind);
    }
    return self->round_count ||
           log_refusal(self->log, CAUSE_OTHER,
                       "the remaining nodes would each give up their only slot before taking "
                       "another, and so turn into replicas; go by way of a ring that leaves one "
                       "of them a second slot");
}
