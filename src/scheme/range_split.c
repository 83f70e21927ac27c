// Choosing the starts of a `range` ring from a sample of keys.
#include "base/keys.h"
#include "scheme/range.h"

typedef struct {
    hr_sortable_key sortable;
    double load; // once sorted: of all the keys before this one
} sampled_key;

typedef struct {
    sampled_key *keys; // distinct and sorted, then one more that holds the whole load
    size_t count, capacity;
    hr_arena *arena; // which also records any failure
} key_sample;

static void add_keys(void *context, const hashring_key *keys, const double *loads, size_t count) {
    key_sample *sample = context;
    sample->arena->failed |= !HR_RESERVE(sample->keys, sample->capacity, sample->count + count + 1);
    for (size_t i = 0; i < count && !sample->arena->failed; i++) {
        sampled_key next = {hr_sortable(keys[i]), loads ? loads[i] : 1};
        next.sortable.key.data = hr_arena_bytes(sample->arena, keys[i].data, keys[i].length);
        sample->keys[sample->count++] = next;
    }
}

static void sort_sample(key_sample *sample) {
    qsort(sample->keys, sample->count, sizeof *sample->keys, hr_by_key);
    size_t distinct = 0;
    double before = 0;
    for (size_t i = 0; i < sample->count; i++) {
        sampled_key next = sample->keys[i];
        if (distinct == 0 || hr_by_key(&sample->keys[distinct - 1], &next) != 0) {
            sample->keys[distinct] = next;
            sample->keys[distinct++].load = before;
        }
        before += next.load;
    }
    sample->count = distinct;
    sample->keys[distinct].load = before;
}

// The index from `least` to `most` with the nearest to `load` before it.
static size_t cut_near(const key_sample *sample, double load, size_t least, size_t most) {
    while (most - least > 1) {
        size_t middle = least + (most - least) / 2;
        if (sample->keys[middle].load < load) {
            least = middle;
        } else {
            most = middle;
        }
    }
    return load - sample->keys[least].load <= sample->keys[most].load - load ? least : most;
}

static hashring_status too_few_keys(hashring_error *error) {
    return hr_fail(error, HASHRING_INVALID,
                   "the sample has too few distinct keys to give every node a range");
}

static hashring_status divide_by_weight(const key_sample *sample, hashring_node *nodes,
                                        hashring_key *starts, size_t count, hashring_error *error) {
    if (count > 1 && sample->count < count) {
        return too_few_keys(error);
    }
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += nodes[i].weight;
    }
    double before = 0;
    for (size_t i = 1, cut = 0; i < count; i++) {
        before += nodes[i - 1].weight;
        cut = cut_near(sample, sample->keys[sample->count].load * before / total, cut + 1,
                       sample->count - (count - i));
        starts[i] = sample->keys[cut].sortable.key;
    }
    return HASHRING_OK;
}

typedef struct {
    size_t first, end; // in the sample
} span;

static double load_of(const key_sample *sample, span range) {
    return range.end - range.first < 2
               ? -1 // one key cannot be split
               : sample->keys[range.end].load - sample->keys[range.first].load;
}

static bool is_heavier(const key_sample *sample, span a, span b) {
    return load_of(sample, a) != load_of(sample, b) ? load_of(sample, a) > load_of(sample, b)
                                                    : a.first < b.first;
}

// Puts a range in the place `at` of a heap that has its heaviest first, and restores the order.
static void place_in_heap(const key_sample *sample, span *heap, size_t count, size_t at,
                          span range) {
    for (; at > 0 && is_heavier(sample, range, heap[(at - 1) / 2]); at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
    }
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_heavier(sample, heap[child + 1], heap[child]);
        if (!is_heavier(sample, heap[child], range)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = range;
}

static hashring_status halve_heaviest(const key_sample *sample, span *ranges, size_t range_count,
                                      hashring_key *starts, size_t count, hashring_error *error) {
    for (size_t i = 0; i < range_count; i++) {
        place_in_heap(sample, ranges, i + 1, i, ranges[i]);
    }
    for (size_t i = 0; i < count; i++, range_count++) {
        span heaviest = ranges[0];
        double load = load_of(sample, heaviest);
        if (load < 0) {
            return too_few_keys(error);
        }
        size_t cut = cut_near(sample, sample->keys[heaviest.first].load + load / 2,
                              heaviest.first + 1, heaviest.end - 1);
        starts[i] = sample->keys[cut].sortable.key;
        place_in_heap(sample, ranges, range_count, 0, (span){heaviest.first, cut});
        place_in_heap(sample, ranges, range_count + 1, range_count, (span){cut, heaviest.end});
    }
    return HASHRING_OK;
}

static hashring_status split(const hr_placement *placement, key_sample *sample,
                             hashring_change *change, hashring_error *error) {
    size_t cells = placement->lists.cells;
    hr_members members = placement->roster->members;
    hashring_node *nodes = HR_ARENA_NEW(sample->arena, hashring_node, members.count);
    hashring_key *starts = HR_ARENA_NEW(sample->arena, hashring_key, members.count);
    span *ranges = HR_ARENA_NEW(sample->arena, span, cells + members.count);
    if (sample->arena->failed || !HR_RESERVE(sample->keys, sample->capacity, 1)) {
        return hr_no_memory(error);
    }
    sort_sample(sample);
    size_t count = 0;
    for (size_t i = 0; i < members.count; i++) {
        if (members.at[i]->points == 0 && members.at[i]->millionths) {
            nodes[count] = members.at[i]->node;
            nodes[count].starts = &starts[count];
            nodes[count++].start_count = 1;
        }
    }
    for (size_t i = 0; i < sample->count; i++) {
        hr_sortable_key key = sample->keys[i].sortable;
        span *range = &ranges[placement->ops->find(placement, key.prefix, key.key)];
        *range = (span){range->end ? range->first : i, i + 1};
    }
    *change = (hashring_change){.update = nodes, .update_count = count};
    return placement->roster->live ? halve_heaviest(sample, ranges, cells, starts, count, error)
                                   : divide_by_weight(sample, nodes, starts, count, error);
}

hashring_status hr_split_ranges(const hr_placement *placement, const hashring_key_source *source,
                                hashring_change *change, hr_arena *arena, hashring_error *error) {
    key_sample sample = {.arena = arena};
    hashring_status status = hr_read_keys(source, SIZE_MAX, add_keys, &sample, error);
    status = status == HASHRING_OK ? split(placement, &sample, change, error) : status;
    hr_free(sample.keys);
    return status;
}
