#include "migrate/cluster/view.h"

static const char *keep_word(view *seen, hr_word word) {
    return hr_arena_bytes(&seen->arena, word.text, word.length);
}

// [SLOT->-ID] or [SLOT-<-ID]
static bool read_flag(view *seen, hr_word word) {
    char *arrow;
    unsigned long slot = strtoul(word.text + 1, &arrow, 10);
    if (slot >= HR_REDIS_SLOTS || arrow + strlen("->-]") + ID_LENGTH != word.text + word.length ||
        !HR_RESERVE(seen->flags, seen->flag_capacity, seen->flag_count + 1)) {
        return false;
    }
    seen->flags[seen->flag_count++] = (slot_flag){(uint32_t)slot, arrow[1] == '<',
                                                  keep_word(seen, (hr_word){arrow + 3, ID_LENGTH})};
    return true;
}

static bool read_range(view *seen, peer *owner, hr_word word) {
    hashring_partitions range;
    const char *end = word.text + word.length;
    if (hr_scan_partitions(word.text, end, 0, &range) != end || range.first > range.last ||
        range.last >= HR_REDIS_SLOTS ||
        !HR_RESERVE(seen->ranges, seen->range_capacity, seen->range_count + 1)) {
        return false;
    }
    owner->slot_count += range.last - range.first + 1;
    seen->ranges[seen->range_count++] = (slot_range){range.first, range.last, owner};
    return true;
}

static bool read_peer(view *seen, hr_word text) {
    hr_cluster_line line;
    if (!hr_split_cluster_line(text, &line) || line.id.length != ID_LENGTH ||
        !memchr(line.address.text, ':', line.address.length)) {
        return false;
    }
    if (hr_cluster_line_has(&line, "handshake")) {
        return true;
    }
    peer *added = &seen->peers[seen->peer_count++];
    *added = (peer){.id = keep_word(seen, line.id),
                    .primary_id = keep_word(seen, line.primary_id),
                    .address = keep_word(seen, line.address),
                    .hostname = keep_word(seen, line.hostname),
                    .epoch = strtoull(line.epoch.text, NULL, 10),
                    .is_primary = hr_cluster_line_has(&line, "master"),
                    .is_failing = hr_cluster_line_has(&line, "fail") ||
                                  hr_cluster_line_has(&line, "fail?") ||
                                  hr_cluster_line_has(&line, "noaddr")};
    seen->self = hr_cluster_line_has(&line, "myself") ? added : seen->self;
    bool ok = !seen->arena.failed;
    for (hr_word word; ok && hr_next_word(&line.slots, HR_WHITE_SPACE, &word);) {
        ok = word.text[0] == '[' ? read_flag(seen, word) : read_range(seen, added, word);
    }
    return ok;
}

static bool read_listing(view *seen, const reply *listing) {
    hr_word rest = {listing->text, reply_bytes(listing).length};
    seen->peers = HR_ARENA_NEW(&seen->arena, peer, rest.length / ID_LENGTH);
    bool ok = seen->peers != NULL;
    for (hr_word line; ok && hr_next_word(&rest, "\r\n", &line);) {
        ok = read_peer(seen, line);
    }
    return ok && seen->self && !seen->arena.failed;
}

static uint64_t last_database_in(const char *keyspace) {
    uint64_t last = 0;
    while ((keyspace = find_field(keyspace, "db"))) {
        last = strtoull(keyspace, NULL, 10);
    }
    return last;
}

void request_view(server *at) {
    connection *conn = redis_lock(at);
    redis_queue_words(conn, REDIS_WORDS("CLUSTER", "NODES"));
    redis_queue_words(conn, REDIS_WORDS("CLUSTER", "INFO"));
    redis_queue_words(conn, REDIS_WORDS("INFO", "keyspace"));
    stream_flush(&conn->stream);
}

bool receive_view(server *at, view *seen) {
    connection *conn = &link_of(at)->main;
    const reply *listing = redis_receive(conn);
    const reply *info = redis_receive(conn);
    const reply *keyspace = redis_receive(conn);
    clear_view(seen);
    seen->last_database = last_database_in(keyspace->text);
    seen->current_epoch = number_field(info->text, "cluster_current_epoch:");
    seen->has_met_others = number_field(info->text, "cluster_known_nodes:") > 1;
    seen->is_serving = field_is(info->text, "cluster_state:", "ok");
    bool ok = redis_accept(conn, listing, "CLUSTER NODES") &&
              redis_accept(conn, info, "CLUSTER INFO") && redis_accept(conn, keyspace, "INFO") &&
              (read_listing(seen, listing) ||
               log_failure(at->pool->log, CAUSE_PROTOCOL,
                           "%s: cannot read its reply to CLUSTER NODES", at->address));
    if (!ok) {
        clear_view(seen);
    }
    return redis_unlock(at, ok);
}

bool read_view(server *at, view *seen) {
    request_view(at);
    return receive_view(at, seen);
}

void clear_view(view *seen) {
    free(seen->ranges);
    free(seen->flags);
    hr_arena_free(&seen->arena);
    *seen = (view){0};
}

const peer *find_peer(const view *seen, const char *id) {
    for (size_t i = 0; i < seen->peer_count; i++) {
        if (strcmp(seen->peers[i].id, id) == 0) {
            return &seen->peers[i];
        }
    }
    return NULL;
}

const peer *find_owner(const view *seen, uint32_t slot) {
    for (size_t i = 0; i < seen->range_count; i++) {
        if (seen->ranges[i].first <= slot && slot <= seen->ranges[i].last) {
            return seen->ranges[i].owner;
        }
    }
    return NULL;
}

const slot_flag *find_flag(const view *seen, uint32_t slot) {
    for (size_t i = 0; i < seen->flag_count; i++) {
        if (seen->flags[i].slot == slot) {
            return &seen->flags[i];
        }
    }
    return NULL;
}
