#include "table/layout.h"

#include "base/memory.h"
#include "base/text.h"

bool hr_layout_init(hr_layout *layout, hr_layout_kind kind, size_t cells, size_t width) {
    layout->kind = kind;
    layout->cells = cells;
    layout->width = width;
    if (kind == HR_PARTITIONS) {
        layout->shift = (unsigned)__builtin_clzll(cells);
    }
    layout->lists = hr_table_memory(cells * width, sizeof *layout->lists);
    if (layout->lists) {
        memset(layout->lists, 0, cells * width * sizeof *layout->lists);
    }
    return layout->lists != NULL;
}

bool hr_layout_set_starts(hr_layout *layout, const hashring_key *starts) {
    size_t bytes = layout->cells * sizeof *starts;
    for (size_t i = 0; i < layout->cells; i++) {
        bytes += starts[i].length;
    }
    layout->start_bytes = bytes;
    layout->starts = hr_zeroed(bytes, 1);
    layout->prefixes = HR_NEW(hr_u128, layout->cells);
    if (!layout->starts || !layout->prefixes) {
        return false;
    }
    char *next = (char *)(layout->starts + layout->cells);
    for (size_t i = 0; i < layout->cells; i++) {
        layout->starts[i] = (hashring_key){next, starts[i].length};
        layout->prefixes[i] = hr_key_prefix(starts[i].data, starts[i].length);
        if (starts[i].length) {
            memcpy(next, starts[i].data, starts[i].length);
        }
        next += starts[i].length;
    }
    return true;
}

int hr_by_key(const void *left, const void *right) {
    const hr_sortable_key *a = left;
    const hr_sortable_key *b = right;
    return a->prefix != b->prefix ? HR_ORDER(a->prefix, b->prefix)
                                  : hr_compare_keys(a->key, b->key);
}

size_t hr_layout_range(const hr_layout *layout, hr_u128 prefix, hashring_key key) {
    size_t cell = 0;
    for (size_t count = layout->cells; count > 1; count -= count / 2) {
        cell += count / 2 & -(size_t)(layout->prefixes[cell + count / 2] <= prefix);
    }
    if (layout->prefixes[cell] != prefix) {
        return cell;
    }
    size_t first = 0;
    for (size_t count = cell + 1; count > 1; count -= count / 2) {
        size_t middle = first + count / 2;
        if (layout->prefixes[middle] < prefix ||
            hr_compare_keys(layout->starts[middle], key) <= 0) {
            first = middle;
        }
    }
    return first;
}

static bool pack_small_lists(hr_layout *layout) {
    size_t count = layout->cells * layout->width;
    uint16_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = HR_MAX(highest, layout->lists[i]);
    }
    if (highest > UINT8_MAX) {
        return true;
    }
    layout->small_lists = hr_table_memory(count, 1);
    for (size_t i = 0; layout->small_lists && i < count; i++) {
        layout->small_lists[i] = (uint8_t)layout->lists[i];
    }
    return layout->small_lists != NULL;
}

bool hr_layout_finish(hr_layout *layout) {
    if (layout->kind == HR_POINTS || layout->width == 1) {
        layout->primaries = layout->lists;
        return true;
    }
    layout->primaries = hr_table_memory(layout->cells, sizeof *layout->primaries);
    for (size_t cell = 0; layout->primaries && cell < layout->cells; cell++) {
        layout->primaries[cell] = *hr_layout_list(layout, cell);
    }
    return layout->primaries && pack_small_lists(layout);
}

bool hr_layout_copy(hr_layout *copy, const hr_layout *layout) {
    *copy = (hr_layout){.kind = layout->kind, .shift = layout->shift, .width = layout->width};
    if (!hr_table_copy(&copy->table, &layout->table)) {
        return false;
    }
    if (layout->round_robin_count) {
        copy->round_robin = HR_NEW(hr_interval, layout->round_robin_count);
        if (!copy->round_robin) {
            return false;
        }
        copy->round_robin_count = layout->round_robin_count;
        memcpy(copy->round_robin, layout->round_robin,
               copy->round_robin_count * sizeof(hr_interval));
    }
    if (!layout->lists) {
        return true;
    }
    if (!hr_layout_init(copy, layout->kind, layout->cells, layout->width)) {
        return false;
    }
    memcpy(copy->lists, layout->lists, layout->cells * layout->width * sizeof *layout->lists);
    return hr_layout_finish(copy) &&
           (!layout->starts || hr_layout_set_starts(copy, layout->starts));
}

size_t hr_layout_memory(const hr_layout *layout) {
    size_t ranges = layout->starts ? layout->start_bytes + layout->cells * sizeof(hr_u128) : 0;
    return hr_table_memory_used(&layout->table) +
           layout->cells * (layout->width + (layout->primaries != layout->lists)) *
               sizeof *layout->lists +
           (layout->small_lists ? layout->cells * layout->width : 0) + ranges +
           layout->round_robin_count * sizeof(hr_interval);
}

void hr_layout_free(hr_layout *layout) {
    hr_table_free(&layout->table);
    if (layout->primaries != layout->lists) {
        hr_free(layout->primaries);
    }
    hr_free(layout->small_lists);
    hr_free(layout->lists);
    hr_free(layout->starts);
    hr_free(layout->prefixes);
    hr_free(layout->round_robin);
    *layout = (hr_layout){0};
}
