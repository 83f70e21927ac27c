// Noticing a server that the old ring omits. Every key on the other servers is then where the ring
// puts it, but the stretches of the ring that the omitted server holds have no keys at all.
//
// There are two tests, each with less than one chance in a million of a false alarm. A hash that
// mixes well spreads a server's keys evenly over its arcs, so one long gap is proof. Others, such
// as twemproxy's FNV, leave long gaps by themselves. But those fall as often before a point as
// after it, whereas an omitted server's all lie on one side: at the start of an arc or, in Dalli's
// ring, at its end.
#include "base/memory.h"
#include "migrate/checks.h"
#include "ring/ring.h"

#include <math.h>

enum { LEAST_SAMPLE = 1 << 14, KEYS_A_POINT = 16, LENGTH_CLASSES = 256 };

static const double log_odds = 16; // e^-16 is 1e-7

static double value_of(hashring_position position) {
    if (position.is_signed && position.high >> 63) {
        return -ldexp((double)~position.high, 64) - (double)~position.low - 1;
    }
    return ldexp((double)position.high, 64) + (double)position.low;
}

static bool has_one_owner_per_arc(const hashring *ring) {
    hashring_explanation *any = hashring_explain(ring, "key", 3, NULL);
    bool found = any && hashring_can(ring, HASHRING_ARCS) && strcmp(any->unit, "position") == 0 &&
                 hashring_copies(ring) == 1;
    hashring_explanation_free(any);
    return found;
}

void plan_samples(pool *all) {
    const hashring *ring = all->options->rings[OLD];
    uint64_t wanted =
        HR_MAX(LEAST_SAMPLE, (uint64_t)KEYS_A_POINT * hashring_get_config(ring)->vnodes);
    bool has_positions = has_one_owner_per_arc(ring);
    FOR_EACH_SERVER(at, all) {
        at->found.sample.stride = has_positions ? HR_MAX(at->at_start.keys / wanted, 1) : 0;
    }
}

bool sample_position(server *at, hashring_key key) {
    position_sample *sample = &at->found.sample;
    if (!sample->stride || sample->seen++ % sample->stride) {
        return true;
    }
    hashring_explanation *placed =
        hashring_explain(at->pool->options->rings[OLD], key.data, key.length, NULL);
    bool ok = placed && HR_RESERVE(sample->positions, sample->capacity, sample->count + 1);
    if (ok) {
        // Half a step down, so that an arc's first and last positions are as far from its two ends.
        sample->positions[sample->count++] = value_of(placed->position) - 0.5;
    }
    hashring_explanation_free(placed);
    return ok || log_no_memory(at->pool->log);
}

static int ascending(const void *one, const void *other) {
    return HR_ORDER(*(const double *)one, *(const double *)other);
}

// One server's arcs, laid end to end.
typedef struct {
    size_t next;   // in its sorted sample
    uint64_t keys; // with distinct positions, since keys that share a hash tag are no evidence
    double length; // so far
    double last_key, longest_gap;
} stretch;

// For each length, how many arcs have a gap that long before their first key, and after their last.
typedef struct {
    uint64_t starts[LENGTH_CLASSES], ends[LENGTH_CLASSES];
} edge_gaps;

static size_t length_class(double length) {
    return (size_t)fmin(2 * log2(length + 1), LENGTH_CLASSES - 1);
}

static void add_arc(stretch *along, edge_gaps *edges, const position_sample *sample, double start,
                    double end) {
    while (along->next < sample->count && sample->positions[along->next] < start) {
        along->next++; // pinned, or on the arc that wraps
    }
    size_t first = along->next;
    for (; along->next < sample->count && sample->positions[along->next] < end; along->next++) {
        double place = along->length + (sample->positions[along->next] - start);
        along->keys += place != along->last_key;
        along->longest_gap = fmax(along->longest_gap, place - along->last_key);
        along->last_key = place;
    }
    along->length += end - start;
    if (along->next > first) {
        edges->starts[length_class(sample->positions[first] - start)]++;
        edges->ends[length_class(end - sample->positions[along->next - 1])]++;
    }
}

// Of n even keys, a given gap is more than a fraction f of the whole with chance (1 - f)^n.
static bool has_long_gap(const stretch *along, size_t server_count) {
    double fraction = fmax(along->longest_gap, along->length - along->last_key) / along->length;
    double keys = (double)along->keys;
    return along->keys && keys * fraction > log_odds + log((keys + 1) * (double)server_count);
}

// By Hoeffding's bound on the lead of heads over tails in fair tosses.
static bool leans_to_one_side(const edge_gaps *edges) {
    double starts = 0;
    double ends = 0;
    bool leans = false;
    for (size_t i = LENGTH_CLASSES; i-- > 0;) {
        starts += (double)edges->starts[i];
        ends += (double)edges->ends[i];
        leans |= (starts - ends) * (starts - ends) > 2 * log_odds * (starts + ends);
    }
    return leans;
}

static bool has_gaps(pool *all, hashring_arcs *arcs, stretch stretches[]) {
    FOR_EACH_SERVER(at, all) {
        if (at->found.sample.count) {
            qsort(at->found.sample.positions, at->found.sample.count, sizeof(double), ascending);
        }
    }
    edge_gaps edges = {0};
    for (const hashring_arc *arc; (arc = hashring_arcs_next(arcs));) {
        double start = value_of(arc->start);
        double end = value_of(arc->end);
        if (arc->node_count && start < end) {
            const server *owner = server_of(all, OLD, arc->nodes[0]);
            add_arc(&stretches[owner->index], &edges, &owner->found.sample, start, end);
        }
    }
    bool found = leans_to_one_side(&edges);
    bool mixes = all->options->rings[OLD]->settings.hash->spread == HR_MIXING;
    for (size_t i = 0; mixes && i < all->count; i++) {
        found |= has_long_gap(&stretches[i], all->count);
    }
    return found;
}

bool check_for_omitted_server(pool *all) {
    if (!all->servers[0]->found.sample.stride) {
        return true;
    }
    hashring_arcs *arcs = hashring_arcs_new(all->options->rings[OLD], NULL);
    stretch *stretches = HR_NEW(stretch, all->count);
    bool ok = (arcs && stretches) || log_no_memory(all->log);
    if (arcs && stretches && has_gaps(all, arcs, stretches)) {
        ok = log_refusal(all->log, CAUSE_OMITTED_SERVER,
                         "%s seems to omit a server: stretches of its ring have no keys, which "
                         "chance cannot explain. That server's keys would become unreachable",
                         all->options->ring_names[OLD]);
    }
    hashring_arcs_free(arcs);
    free(stretches);
    return ok;
}
