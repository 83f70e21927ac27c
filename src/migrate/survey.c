#include "base/memory.h"
#include "migrate/checks.h"
#include "migrate/protocol.h"

typedef struct {
    server *at;
    bool measures;
} scanning;

static sized_key size_key(hashring_key key, uint64_t size) {
    sized_key kept = {.size = size, .length = key.length};
    memcpy(kept.name, key.data, HR_MIN(key.length, KEY_SHOWN));
    return kept;
}

void rank_by_size(sized_key largest[LARGEST_SHOWN], hashring_key key, uint64_t size) {
    size_t place = LARGEST_SHOWN;
    while (place > 0 && size > largest[place - 1].size) {
        place--;
    }
    if (place < LARGEST_SHOWN) {
        memmove(largest + place + 1, largest + place,
                (LARGEST_SHOWN - 1 - place) * sizeof *largest);
        largest[place] = size_key(key, size);
    }
}

static bool needs_names(const pool *all, key_group group) {
    bool acts = all->options->mode != MODE_FORECAST && all->options->mode != MODE_STATUS;
    return group == RENAMED || (acts && !(group == INCOMING && all->in_use == NEW));
}

static bool note_key(server *at, hashring_key key, uint64_t size, key_group group, server *to) {
    survey_findings *found = &at->found;
    found->counts[group]++;
    found->keys += group != RENAMED;
    if (group == RENAMED) {
        if (to && parse_name(key).kind == KIND_OLD) {
            found->to[to->index].sealed++;
        }
    } else if (group != OUTGOING) {
        found->incoming_bytes += group == INCOMING ? size : 0;
        found->stray = found->stray.size ? found->stray : size_key(key, size);
    } else if (to) {
        found->to[to->index].keys++;
        found->to[to->index].bytes += at->lacks_sizes ? 0 : size;
        rank_by_size(found->largest, key, at->lacks_sizes ? 0 : size);
    } else {
        found->unowned++;
    }
    return !needs_names(at->pool, group) ||
           list_add(at->pool->log, &found->lists[group], key, size);
}

static bool check_moving_keys(server *at, key_batch batch, const key_group groups[],
                              server *const targets[]) {
    key_batch moving = EMPTY_BATCH;
    server *owners[BATCH_KEYS];
    for (size_t i = 0; i < batch.count; i++) {
        if (groups[i] == OUTGOING && targets[i] && batch.sizes[i]) {
            owners[moving.count] = targets[i];
            batch_add(&moving, batch.keys[i], batch.sizes[i]);
        }
    }
    return at->pool->protocol->check_keys(at, moving, owners);
}

static bool survey_batch(void *context, key_batch batch) {
    const scanning *scan = context;
    server *at = scan->at;
    server *from[BATCH_KEYS];
    server *to[BATCH_KEYS];
    key_group groups[BATCH_KEYS];
    route(at, OLD, batch.keys, batch.count, from);
    route(at, NEW, batch.keys, batch.count, to);
    at->pool->log->stage_done += batch.count;
    key_batch concerned = {batch.keys, batch.sizes, 0};
    bool ok = true;
    for (size_t i = 0; ok && i < batch.count; i++) {
        if (is_marker(batch.keys[i])) {
            continue;
        }
        bool is_renamed = parse_name(batch.keys[i]).kind != KIND_NONE;
        ok = is_renamed || from[i] != at || sample_position(at, batch.keys[i]);
        if (!is_renamed && from[i] == at && to[i] == at) {
            at->found.keys++;
            continue;
        }
        groups[concerned.count] = is_renamed      ? RENAMED
                                  : from[i] == at ? OUTGOING
                                  : to[i] == at   ? INCOMING
                                                  : FOREIGN;
        to[concerned.count] = to[i];
        batch_add(&concerned, batch.keys[i], HR_MAX(batch.sizes[i], 1));
    }
    ok = ok && (!scan->measures ||
                (measure(at, concerned) && check_moving_keys(at, concerned, groups, to)));
    for (size_t i = 0; ok && i < concerned.count; i++) {
        ok = !concerned.sizes[i] ||
             note_key(at, concerned.keys[i], concerned.sizes[i], groups[i], to[i]);
    }
    return ok && is_running(at->pool->log);
}

void clear_findings(survey_findings *found) {
    for (key_group group = 0; group < GROUP_COUNT; group++) {
        list_clear(&found->lists[group]);
    }
    free(found->to);
    free(found->sample.positions);
    *found = (survey_findings){0};
}

static bool survey_server(server *at, void *measures) {
    return at->pool->protocol->scan(at, survey_batch, &(scanning){at, *(bool *)measures});
}

bool survey(pool *all, bool measures) {
    uint64_t expected = 0;
    all->surveyed = false;
    FOR_EACH_SERVER(at, all) {
        expected += at->at_start.keys;
        clear_findings(&at->found);
        at->found.to = HR_NEW(transfer_count, all->count);
        if (!at->found.to) {
            return log_no_memory(all->log);
        }
    }
    if (measures) {
        plan_samples(all);
    }
    begin_stage(all->log, "Scanning", expected);
    all->surveyed = on_each_server_with(all, survey_server, &measures);
    return all->surveyed;
}

uint64_t count_keys(const pool *all) {
    uint64_t count = 0;
    FOR_EACH_SERVER(at, all) {
        count += at->found.keys;
    }
    return count;
}

uint64_t count_group(const pool *all, key_group group) {
    uint64_t count = 0;
    FOR_EACH_SERVER(at, all) {
        count += at->found.counts[group];
    }
    return count;
}

key_group misplaced_group(const pool *all) {
    return all->in_use == OLD ? INCOMING : OUTGOING;
}

uint64_t count_strays(const pool *all) {
    return count_group(all, misplaced_group(all)) + count_group(all, FOREIGN);
}

transfer_count arriving_at(const server *to) {
    transfer_count sum = {0};
    FOR_EACH_SERVER(from, to->pool) {
        transfer_count pair = from->found.to[to->index];
        sum.keys += pair.keys;
        sum.bytes += pair.bytes;
        sum.sealed += pair.sealed;
    }
    return sum;
}
