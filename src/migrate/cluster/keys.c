// Emptying open slots with MIGRATE, which deletes each key from the source once it has arrived.
#include "migrate/cluster/cluster.h"

#include <inttypes.h>
#include <time.h>

typedef struct {
    cluster *whole;
    slot_move *move;
    bool is_cut_off; // from the destination, or from the source
} draining;

static void queue_migrate(connection *conn, const draining *drain, key_batch batch, bool replaces) {
    const cluster_node *to = drain->move->to;
    const char *address = find_peer(&drain->move->from->view, to->id)->address;
    const char *colon = strrchr(address, ':');
    const migrate_credentials *given = &to->at->credentials;
    size_t auth_words = given->user ? 3 : link_of(to->at)->main.needs_password ? 2 : 0;
    redis_begin(conn, 7 + (size_t)replaces + auth_words + batch.count, "MIGRATE");
    redis_add(conn, (hashring_key){address, (size_t)(colon - address)});
    redis_add_text(conn, to->migrate_port[0] ? to->migrate_port : colon + 1);
    redis_add_text(conn, "");
    redis_add_text(conn, "0");
    // The source is blocked while it waits, and must answer before it is taken for failed itself.
    redis_add_number(conn, (uint64_t)(drain->whole->options.timeout * 1000 / 2) + 1);
    if (replaces) {
        redis_add_text(conn, "REPLACE");
    }
    if (auth_words) {
        redis_add_text(conn, given->user ? "AUTH2" : "AUTH");
        if (given->user) {
            redis_add_text(conn, given->user);
        }
        redis_add_text(conn, given->password ? given->password : "");
    }
    redis_add_text(conn, "KEYS");
    for (size_t i = 0; i < batch.count; i++) {
        redis_add(conn, batch.keys[i]);
    }
}

typedef enum { SENT, MET_A_KEY, NOT_SENT } migrate_reply;

static migrate_reply send_keys(draining *drain, key_batch batch, bool replaces) {
    server *from = drain->move->from->at;
    connection *conn = redis_lock(from);
    queue_migrate(conn, drain, batch, replaces);
    const reply *answer = redis_receive(conn);
    migrate_reply result = !is_error(answer)                 ? SENT
                           : strstr(answer->text, "BUSYKEY") ? MET_A_KEY
                                                             : NOT_SENT;
    bool is_io_error = hr_starts_with(answer->text, "IOERR");
    drain->is_cut_off = is_io_error || conn->stream.is_broken;
    if (result == NOT_SENT && !conn->stream.is_broken) {
        // The reply to an unknown command quotes its arguments, and so the password.
        log_failure(from->pool->log, is_io_error ? CAUSE_MIGRATE_FAILED : CAUSE_OTHER,
                    "%s cannot send %s%s of slot %u to %s: %.300s", from->address,
                    quote_key(batch.keys[0]).text, batch.count > 1 ? " or other keys" : "",
                    drain->move->slot, drain->move->to->at->address,
                    is_unavailable(answer) ? "it does not allow MIGRATE" : answer->text);
    }
    redis_unlock(from, true);
    return result;
}

// A name for the kept value in the key's own slot, which a hash tag ahead of the key ensures.
static hashring_key write_kept_prefix(const draining *drain, char text[PREFIX_SIZE]) {
    const hashring *ring = drain->whole->options.rings[NEW];
    char digits[HR_DECIMAL_SIZE];
    const char *tag;
    uint32_t number = 0;
    do {
        tag = hr_decimal(number++, digits);
    } while (hashring_get_position(ring, tag, strlen(tag)).low != drain->move->slot);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char label[ATTEMPT_SIZE];
    snprintf(label, sizeof label, "%" PRIu32 "-{%.8s}", (uint32_t)now.tv_sec, tag);
    return write_prefix(text, label, KIND_EARLY, (uint64_t)now.tv_nsec);
}

// An importing node serves only the command that follows ASKING.
static const reply *ask_about(connection *conn, const char *command, hashring_key key) {
    redis_queue_words(conn, REDIS_WORDS("ASKING"));
    redis_queue_on(conn, command, NULL, key);
    redis_receive(conn);
    return redis_receive(conn);
}

static bool keep_value(const draining *drain, connection *conn, hashring_key key,
                       hashring_key payload) {
    char prefix[PREFIX_SIZE];
    hr_text name = {0};
    hashring_key head = write_kept_prefix(drain, prefix);
    hr_text_append(&name, head.data, head.length);
    hr_text_append(&name, key.data, key.length);
    if (name.failed) {
        free(name.bytes);
        return log_no_memory(drain->whole->log);
    }
    const reply *life = ask_about(conn, "PTTL", key);
    redis_begin(conn, 4, "RESTORE-ASKING");
    redis_add(conn, (hashring_key){name.bytes, name.length});
    redis_add_number(conn, life->number == NO_EXPIRY ? 0 : (uint64_t)HR_MAX(life->number, 1));
    redis_add(conn, payload);
    bool ok = redis_accept(conn, redis_receive(conn), "RESTORE") &&
              redis_accept(conn, life, "PTTL") &&
              note_kept(conn->at, (hashring_key){name.bytes, name.length}, KIND_EARLY);
    free(name.bytes);
    return ok;
}

static bool keep_if_different(const draining *drain, hashring_key key, hashring_key payload) {
    server *to = drain->move->to->at;
    connection *conn = redis_lock(to);
    const reply *other = ask_about(conn, "DUMP", key);
    return redis_unlock(to, redis_accept(conn, other, "DUMP") &&
                                (other->type != REDIS_REPLY_STRING ||
                                 hr_compare_keys(payload, reply_bytes(other)) == 0 ||
                                 keep_value(drain, conn, key, reply_bytes(other))));
}

// A key is on both sides after a MIGRATE that timed out, or a failover of the source. Clients are
// served the source's value, so that one wins. But the other may hold acknowledged writes too.
static bool settle_conflict(draining *drain, hashring_key key) {
    server *from = drain->move->from->at;
    connection *conn = redis_lock(from);
    redis_queue_on(conn, "DUMP", NULL, key);
    const reply *value = redis_receive(conn);
    // ASK means that it has moved, or is gone.
    bool ok = (is_error(value) && hr_starts_with(value->text, "ASK ")) ||
              redis_accept(conn, value, "DUMP");
    hr_arena replies = redis_take_replies(conn);
    redis_unlock(from, true);
    if (value->type == REDIS_REPLY_STRING) {
        ok = keep_if_different(drain, key, reply_bytes(value)) &&
             send_keys(drain, (key_batch){&key, NULL, 1}, true) == SENT;
    }
    hr_arena_free(&replies);
    return ok;
}

static bool move_slice(void *context, key_batch batch) {
    draining *drain = context;
    migrate_reply result = send_keys(drain, batch, false);
    bool ok = result != NOT_SENT;
    for (size_t i = 0; ok && result == MET_A_KEY && i < batch.count; i++) {
        ok = settle_conflict(drain, batch.keys[i]);
    }
    drain->whole->all.copied += ok ? batch.count : 0;
    return ok;
}

static bool move_keys(draining *drain, const reply *names) {
    const slot_move *move = drain->move;
    // in_slices measures the keys that come without a size.
    uint64_t size = move->has_only_small_keys ? 2 + move->bytes / HR_MAX(move->keys, 1) : 0;
    key_batch batch = EMPTY_BATCH;
    for (size_t i = 0; i < HR_MIN(names->length, BATCH_KEYS); i++) {
        batch_add(&batch, reply_bytes(reply_item(names, i)), size);
    }
    // Under a rate, the waiting is best done between rounds, when no slot is open.
    slicing work = {move_slice, drain, .is_unpaced = move->keys <= LARGE_SLOT,
                    .reads_values = true};
    return in_slices(move->from->at, batch, &work);
}

bool list_keys(server *at, slot_move *const slots[], size_t count, uint64_t most,
               const reply *listings[], hr_arena *replies) {
    char digits[HR_DECIMAL_SIZE];
    connection *conn = redis_lock(at);
    for (size_t i = 0; i < count; i++) {
        queue_on_slot(conn, "GETKEYSINSLOT", slots[i]->slot, hr_decimal(most, digits), NULL);
    }
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        listings[i] = redis_receive(conn);
        ok = ok && redis_accept(conn, listings[i], "CLUSTER GETKEYSINSLOT");
    }
    *replies = redis_take_replies(conn);
    return redis_unlock(at, ok);
}

// A slot whose keys are refused does not keep the others open.
static bool drain_listed(cluster *self, server *from, slot_move *left[], size_t count,
                         const reply *listings[]) {
    draining drain = {.whole = self};
    bool ok = true;
    while (count && !drain.is_cut_off) {
        hr_arena replies;
        drain.is_cut_off = !list_keys(from, left, count, BATCH_KEYS, listings, &replies);
        size_t listed = count;
        count = 0;
        for (size_t i = 0; i < listed && !drain.is_cut_off; i++) {
            drain.move = left[i];
            if (listings[i]->length == 0) {
                drain.move->is_drained = true;
            } else if (move_keys(&drain, listings[i])) {
                left[count++] = drain.move;
            } else {
                ok = false;
            }
        }
        hr_arena_free(&replies);
    }
    return ok && !drain.is_cut_off;
}

bool drain_slots(cluster *self, cluster_node *from) {
    slot_move **left = HR_NEW(slot_move *, from->giving);
    const reply **listings = HR_NEW(const reply *, from->giving);
    size_t count = 0;
    for (size_t i = 0; left && i < self->round_count; i++) {
        if (self->round[i]->from == from) {
            left[count++] = self->round[i];
        }
    }
    bool ok = left && listings ? drain_listed(self, from->at, left, count, listings)
                               : log_no_memory(self->log);
    free(left);
    free(listings);
    return ok;
}
