// The one scan of every server. It counts what moves and what strays, and keeps the names that a
// later step will copy or remove, so that no second scan is needed.
#include "protocol.h"

static void count_key(tally *sum, uint64_t size) {
    sum->keys++;
    sum->bytes += size;
    sum->largest = size > sum->largest ? size : sum->largest;
}

static void rank_by_size(sized_key largest[LARGEST_SHOWN], hashring_key key, uint64_t size) {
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

static bool note_moving(server *at, hashring_key key, uint64_t size, const server *to) {
    const settings *given = &at->migration->settings;
    if (!to) {
        at->found.unowned++;
        return true;
    }
    count_key(&at->found.moving_to[to->index], size);
    rank_by_size(at->found.largest, key, size);
    if (key.length <= KEY_SHOWN && (!at->found.smallest.size || size < at->found.smallest.size)) {
        at->found.smallest = size_key(key, size);
    }
    bool needed = given->mode == CLEANUP || (given->mode == APPLY && !given->best_effort);
    return !needed || keyset_add(at->migration, &at->moving, key, size);
}

static bool note_stray(server *at, hashring_key key, uint64_t size, const server *to) {
    const settings *given = &at->migration->settings;
    if (to == at) {
        count_key(&at->found.incoming, size);
    } else {
        at->found.foreign++;
    }
    if (!at->found.a_stray.size || (to != at && at->found.foreign == 1)) {
        at->found.a_stray = size_key(key, size);
    }
    bool needed = given->mode == APPLY || (given->mode == ABORT && to == at);
    return !needed || keyset_add(at->migration, &at->strays, key, size);
}

bool forecasts(const migration *run) {
    return run->settings.mode == CHECK || run->settings.mode == APPLY;
}

static bool survey_batch(void *context, key_batch batch) {
    server *at = context;
    migration *run = at->migration;
    routes owners;
    route_by_both(run, batch, &owners);
    run->stage_done += batch.count;
    key_batch concerned = {batch.keys, batch.sizes, 0};
    for (size_t i = 0; i < batch.count; i++) {
        if (owners.from[i] == at && owners.to[i] == at) {
            at->found.keys++;
        } else if (!is_marker(batch.keys[i])) {
            owners.from[concerned.count] = owners.from[i];
            owners.to[concerned.count] = owners.to[i];
            batch_add(&concerned, batch.keys[i], batch.sizes[i] ? batch.sizes[i] : 1);
        }
    }
    bool ok = !forecasts(run) || run->protocol->measure(at, concerned);
    for (size_t i = 0; ok && i < concerned.count; i++) {
        if (concerned.sizes[i]) {
            at->found.keys++;
            ok = owners.from[i] == at
                     ? note_moving(at, concerned.keys[i], concerned.sizes[i], owners.to[i])
                     : note_stray(at, concerned.keys[i], concerned.sizes[i], owners.to[i]);
        }
    }
    return going_well(run);
}

static bool survey_server(server *at) {
    return at->migration->protocol->scan(at, survey_batch, at);
}

bool survey(migration *run) {
    uint64_t expected = 0;
    for (size_t i = 0; i < run->server_count; i++) {
        expected += run->servers[i]->at_start.keys;
    }
    begin_stage(run, "Scanning", expected);
    run->surveyed = on_each_server(run, survey_server);
    totals found = add_up(run);
    if (run->surveyed && run->phase == UNMARKED && !found.foreign) {
        run->truth = !found.incoming ? TRUTH_OLD : !found.moving.keys ? TRUTH_NEW : TRUTH_UNKNOWN;
    }
    return run->surveyed;
}

tally arriving_at(const server *to) {
    tally sum = {0};
    for (size_t i = 0; i < to->migration->server_count; i++) {
        tally pair = to->migration->servers[i]->found.moving_to[to->index];
        sum.keys += pair.keys;
        sum.bytes += pair.bytes;
    }
    return sum;
}

totals add_up(const migration *run) {
    totals sum = {0};
    for (size_t i = 0; i < run->server_count; i++) {
        const census *found = &run->servers[i]->found;
        tally arriving = arriving_at(run->servers[i]);
        sum.keys += found->keys;
        sum.incoming += found->incoming.keys;
        sum.foreign += found->foreign;
        sum.unowned += found->unowned;
        sum.moving.keys += arriving.keys;
        sum.moving.bytes += arriving.bytes;
    }
    return sum;
}
