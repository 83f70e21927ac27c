#include "analysis/streams.h"

#include "analysis/ratio.h"
#include "base/text.h"

// A node that owns nothing in this ring stores some other keyspace, which says nothing of this one.
static bool is_measured(const hashring_node_plan *node) {
    return node->share_before > 0 && node->before->bytes;
}

// What all the old ring's copies would take, judging by the measured nodes; or 0.
static double estimate_total(const hashring_plan *plan) {
    double bytes = 0;
    double share = 0;
    for (size_t i = 0; i < plan->node_count; i++) {
        if (is_measured(&plan->nodes[i])) {
            bytes += (double)plan->nodes[i].before->bytes;
            share += plan->nodes[i].share_before;
        }
    }
    return hr_ratio(bytes, share);
}

static int by_bytes_then_name(const void *left, const void *right) {
    const hashring_stream *a = left;
    const hashring_stream *b = right;
    double first = a->sent + a->received;
    double second = b->sent + b->received;
    return first != second ? HR_ORDER(second, first) : strcmp(a->name, b->name);
}

// A sender's bytes are taken to be spread evenly over its arcs.
void hr_add_streams(hashring_plan *plan, const hashring *before, const hashring *after,
                    double growth, hr_arena *arena) {
    double total = estimate_total(plan);
    if (total == 0) {
        return;
    }
    hashring_stream *streams = HR_ARENA_NEW(arena, hashring_stream, plan->node_count);
    size_t *by_old_id = HR_ARENA_NEW(arena, size_t, before->roster.id_limit);
    size_t *by_new_id = HR_ARENA_NEW(arena, size_t, after->roster.id_limit);
    if (arena->failed) {
        return;
    }
    for (size_t i = 0; i < plan->node_count; i++) {
        streams[i].name = plan->nodes[i].name;
        by_old_id[hr_id_of(plan->nodes[i].before)] = by_new_id[hr_id_of(plan->nodes[i].after)] = i;
    }
    for (size_t i = 0; i < plan->transfer_count; i++) {
        const hashring_transfer *transfer = &plan->transfers[i];
        if (transfer->from) {
            size_t from = by_old_id[hr_id_of(transfer->from)];
            const hashring_node_plan *sender = &plan->nodes[from];
            double whole =
                is_measured(sender) ? (double)sender->before->bytes / sender->share_before : total;
            double bytes = whole * transfer->share * growth;
            streams[from].sent += bytes;
            streams[by_new_id[hr_id_of(transfer->to)]].received += bytes;
            plan->moved_bytes += bytes;
        }
    }
    qsort(streams, plan->node_count, sizeof *streams, by_bytes_then_name);
    plan->streams = streams;
    for (size_t i = 0; i < plan->node_count; i++) {
        plan->stream_count += streams[i].sent + streams[i].received > 0;
    }
}

void hr_warn_of_unknown_bytes(const hashring_plan *plan, const hashring *before,
                              const hr_warner *warner) {
    hr_name_list unknown = {0};
    for (size_t i = 0; i < plan->stream_count; i++) {
        const hashring_stream *each = &plan->streams[i];
        if (each->sent > 0 && !hashring_find_node(before, each->name)->bytes) {
            hr_list_name(&unknown, each->name);
        }
    }
    if (unknown.count) {
        hr_warn(
            warner,
            "senders with no `bytes` are taken to be like the rest, which overstates the streams "
            "if they were added since the import (%zu): %s",
            unknown.count, unknown.text);
    }
}
