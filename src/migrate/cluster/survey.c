// What the slots that have yet to move hold, and whether it can go where it has to.
#include "migrate/checks.h"
#include "migrate/cluster/cluster.h"

enum { SMALL_KEY = 1 << 16, MOST_WARNINGS = 10 };
static const double noticeable_block = 0.25; // seconds

static bool is_moving(const cluster_node *node) {
    return node->outgoing || node->incoming;
}

static bool is_source(const cluster_node *node) {
    return node->outgoing > 0;
}

// Each of these changes nothing, and fails for some other reason where it is allowed.
static bool check_commands(connection *conn, const cluster_node *node) {
    const struct {
        bool is_needed;
        needed_command command;
    } trials[] = {
        {true, {"+cluster|setslot", REDIS_WORDS("CLUSTER", "SETSLOT", "-1", "STABLE")}},
        {true, {"+dump", REDIS_WORDS("DUMP", TRIAL_KEY)}},
        {node->outgoing, {"+migrate", REDIS_WORDS("MIGRATE", "", "0", TRIAL_KEY, "0", "never")}},
        {node->incoming, {"+select", REDIS_WORDS("SELECT", "0")}},
        {node->incoming, {"+asking", REDIS_WORDS("ASKING")}},
        {node->incoming, {"+pttl", REDIS_WORDS("PTTL", TRIAL_KEY)}},
        {node->incoming, {"+restore-asking", REDIS_WORDS("RESTORE-ASKING", TRIAL_KEY, "0", "")}},
    };
    bool ok = true;
    for (size_t i = 0; i < HR_COUNT(trials); i++) {
        if (trials[i].is_needed) {
            redis_queue_words(conn, trials[i].command.words);
            ok = redis_check_answer(conn, trials[i].command, redis_receive(conn)) && ok;
        }
    }
    return ok;
}

// A destination's keys are those of a slot whose flags were lost, as in a failover of both sides.
static bool count_slots(cluster *self, connection *conn, const cluster_node *node,
                        bool is_arriving) {
    FOR_EACH_MOVE(move, self) {
        if ((is_arriving ? move->to : move->from) == node) {
            queue_on_slot(conn, "COUNTKEYSINSLOT", move->slot, NULL, NULL);
        }
    }
    bool ok = true;
    size_t unflagged = 0;
    FOR_EACH_MOVE(move, self) {
        if ((is_arriving ? move->to : move->from) != node) {
            continue;
        }
        const reply *count = redis_receive(conn);
        ok = ok && redis_accept(conn, count, "CLUSTER COUNTKEYSINSLOT");
        if (!is_arriving) {
            move->keys = (uint64_t)count->number;
        } else if (count->number && !move->is_open) {
            move->is_open = true;
            unflagged++;
        }
    }
    if (unflagged) {
        log_warning(self->log,
                    "%s has keys in %zu slots that it has yet to get; they are taken for those of "
                    "a move that was cut short, and clients will see them again",
                    conn->at->address, unflagged);
    }
    return ok;
}

static bool check_node(server *at, void *context) {
    cluster *self = context;
    const cluster_node *node = self->nodes[at->index];
    connection *conn = redis_lock(at);
    bool ok = check_commands(conn, node) && check_claim_commands(self, conn, node) &&
              redis_check_server(at) && count_slots(self, conn, node, false) &&
              count_slots(self, conn, node, true);
    return redis_unlock(at, ok);
}

// MIGRATE blocks both sides for as long as a key takes.
static void check_key(const cluster *self, const slot_move *move, hashring_key key, uint64_t size) {
    server *from = move->from->at;
    double seconds = time_to_copy(1, size);
    if (seconds > self->node_timeout) {
        log_refusal(self->log, CAUSE_MIGRATE_FAILED,
                    "%s on %s takes %.0f MiB, and moving it may block that node for %.1f s, which "
                    "is longer than cluster-node-timeout and would start a failover",
                    quote_key(key).text, from->address, (double)size / (1 << 20), seconds);
    } else if (size > link_of(move->to->at)->payload_limit) {
        connection *conn = redis_lock(from); // a payload is often far smaller
        redis_queue_on(conn, "DUMP", NULL, key);
        redis_check_payload(from, key, redis_receive(conn)->length, move->to->at);
        redis_unlock(from, true);
    }
}

// Keys of several slots that are measured together.
typedef struct {
    key_batch batch;
    slot_move *moves[BATCH_KEYS]; // of each key
} measuring;

static bool measure_batch(const cluster *self, server *from, measuring *pending) {
    key_batch batch = pending->batch;
    pending->batch.count = 0;
    bool ok = measure(from, batch);
    for (size_t i = 0; ok && !from->lacks_sizes && i < batch.count; i++) {
        slot_move *move = pending->moves[i];
        // Of a large slot, only the first keys are listed, and they stand for the rest.
        move->bytes += batch.sizes[i] * HR_MAX(move->keys, LARGE_SLOT) / LARGE_SLOT;
        rank_by_size(from->found.largest, batch.keys[i], batch.sizes[i]);
        if (batch.sizes[i] > SMALL_KEY) {
            move->has_only_small_keys = false;
            check_key(self, move, batch.keys[i], batch.sizes[i]);
        }
    }
    return ok && is_running(self->log);
}

static bool measure_group(const cluster *self, server *from, slot_move *const group[],
                          size_t count) {
    const reply *listings[BATCH_KEYS];
    hr_arena replies;
    bool ok = list_keys(from, group, count, LARGE_SLOT, listings, &replies);
    measuring pending = {.batch = EMPTY_BATCH};
    for (size_t i = 0; ok && i < count; i++) {
        group[i]->bytes = 0;
        group[i]->has_only_small_keys = listings[i]->length < LARGE_SLOT;
        for (size_t n = 0; ok && n < listings[i]->length; n++) {
            pending.moves[pending.batch.count] = group[i];
            batch_add(&pending.batch, reply_bytes(reply_item(listings[i], n)), 0);
            ok = pending.batch.count < BATCH_KEYS || measure_batch(self, from, &pending);
        }
        self->log->stage_done += group[i]->keys;
    }
    ok = ok && measure_batch(self, from, &pending);
    hr_arena_free(&replies);
    return ok;
}

static bool measure_slots(server *at, void *context) {
    cluster *self = context;
    slot_move *group[BATCH_KEYS];
    size_t count = 0;
    uint64_t keys = 0;
    FOR_EACH_MOVE(move, self) {
        if (move->from == self->nodes[at->index] && move->keys) {
            group[count++] = move;
            keys += move->keys;
        }
        if (keys >= BATCH_KEYS) {
            if (!measure_group(self, at, group, count)) {
                return false;
            }
            count = keys = 0;
        }
    }
    return measure_group(self, at, group, count);
}

static void warn_of_delays(const cluster *self) {
    size_t warnings = 0;
    FOR_EACH_NODE(node, self) {
        const sized_key *key = &node->at->found.largest[0];
        if (time_to_copy(1, key->size) > noticeable_block) {
            log_warning(self->log,
                        "%s on %s takes %.0f MiB, and may block both nodes for %.1f s as it moves",
                        quote_key((hashring_key){key->name, key->length}).text, node->at->address,
                        (double)key->size / (1 << 20), time_to_copy(1, key->size));
        }
    }
    for (size_t slot = 0; slot < HR_REDIS_SLOTS; slot++) {
        const slot_move *move = &self->moves[slot];
        double seconds = time_to_copy(move->keys, move->bytes);
        if (self->options.rate > 0 && move->keys > LARGE_SLOT) {
            seconds = HR_MAX(seconds, (double)move->keys / self->options.rate);
        }
        if (move->from && move->keys > 1 && seconds > noticeable_block &&
            warnings++ < MOST_WARNINGS) {
            log_warning(self->log,
                        "slot %zu may be open for %.1f s, during which its commands on several "
                        "keys can be answered with TRYAGAIN",
                        slot, seconds);
        }
    }
}

static bool begin_findings(cluster *self) {
    FOR_EACH_NODE(node, self) {
        server *at = node->at;
        clear_findings(&at->found);
        at->found.keys = is_primary(node) ? at->at_start.keys : 0;
        at->found.to = HR_NEW(transfer_count, self->all.count);
        if (!at->found.to) {
            return log_no_memory(self->log);
        }
    }
    return true;
}

bool survey_slots(cluster *self) {
    if (!begin_findings(self) || !on_nodes(self, is_moving, check_node)) {
        return false;
    }
    begin_stage(self->log, "Measuring", count_moving_keys(self));
    bool ok = on_nodes(self, is_source, measure_slots);
    begin_stage(self->log, NULL, 0);
    if (!ok) {
        return false;
    }
    FOR_EACH_MOVE(move, self) {
        if (move->from) {
            transfer_count *pair = &move->from->at->found.to[move->to->at->index];
            pair->slots++;
            pair->keys += move->keys;
            pair->bytes += move->bytes;
        }
    }
    report_forecast(&self->all, &(migration_state){0});
    warn_of_delays(self);
    self->all.surveyed = true;
    return check_transfers(&self->all) && !self->log->refused;
}

uint64_t count_moving_keys(cluster *self) {
    uint64_t keys = 0;
    FOR_EACH_MOVE(move, self) {
        keys += move->from ? move->keys : 0;
    }
    return keys;
}
