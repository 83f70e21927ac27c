// `nginx`: version 1.22's `hash KEY consistent`.
#include "scheme/points.h"

#include <math.h>
#include <strings.h>

typedef struct {
    const char *host, *port;
    size_t host_length;
    bool is_socket;
} server_parts;

static server_parts split(const char *name) {
    const char *end = name + strlen(name);
    if (strncasecmp(name, "unix:", strlen("unix:")) == 0) {
        const char *path = name + strlen("unix:");
        return (server_parts){path, end, (size_t)(end - path), true};
    }
    const char *colon = strrchr(name, ':');
    if (colon && colon + 1 + strspn(colon + 1, "0123456789") == end) {
        return (server_parts){name, colon + 1, (size_t)(colon - name), false};
    }
    return (server_parts){name, end, (size_t)(end - name), false};
}

// As Cache::Memcached::Fast does: each token is the CRC-32 of host, NUL, port and the last token.
static void add_points(const hr_point_run *run, hr_points *points) {
    server_parts parts = split(run->member->name);
    uint32_t stem = hr_crc32_update(UINT32_MAX, (const uint8_t *)parts.host, parts.host_length);
    stem = hr_crc32_update(stem, (const uint8_t *)"", 1);
    stem = hr_crc32_update(stem, (const uint8_t *)parts.port, strlen(parts.port));
    uint32_t token = 0;
    for (size_t i = 0; i < run->end; i++) {
        token = ~hr_crc32_add_word(stem, token);
        hr_points_add(points, hr_position32(token), run->member->id);
    }
}

static bool is_met(const hr_table *table, size_t cell) {
    return !hr_table_is_gap(table, cell) && !hr_table_is_hidden(table, cell);
}

// Positions, by their top halves, for which nginx gives up on the ring and turns to round robin.
// The placement keeps them, highest first.
typedef struct {
    uint64_t first, last;
} span;

static bool add_span(hr_block *kept, size_t *capacity, span next) {
    size_t count = kept->size / sizeof next;
    span *last = count ? (span *)kept->bytes + count - 1 : NULL;
    if (last && last->first - 1 == next.last) {
        last->first = next.first;
    } else if (hr_reserve(&kept->bytes, capacity, count + 1, sizeof next)) {
        ((span *)kept->bytes)[count] = next;
        kept->size += sizeof next;
    } else {
        return false;
    }
    return true;
}

// nginx tries a key's point and the 20 after it. The spans are found from the top down.
static bool find_round_robin(hr_placement *placement, const bool *down) {
    enum { POINTS_TRIED = 21 };
    const hr_table *table = &placement->points.table;
    hr_block *kept = &placement->schemes_own;
    size_t run = 0; // of down points, from the one above `cell`
    for (size_t cell = 0;
         cell < table->end && (!is_met(table, cell) || down[hr_table_owner(table, cell)]); cell++) {
        run += is_met(table, cell);
    }
    size_t capacity = 0;
    uint64_t above = UINT64_MAX;
    bool ok = true;
    for (size_t cell = table->end; ok && cell-- > 0;) {
        if (is_met(table, cell)) {
            uint64_t last = hr_high(hr_stored_token(table, cell)) | UINT32_MAX;
            ok = run < POINTS_TRIED || last == above ||
                 add_span(kept, &capacity, (span){last + 1, above});
            run = down[hr_table_owner(table, cell)] ? run + 1 : 0;
            above = last;
        }
    }
    return ok && (run < POINTS_TRIED || add_span(kept, &capacity, (span){0, above}));
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    (void)settings;
    const span *spans = placement->schemes_own.bytes;
    double share = 0;
    for (size_t i = 0; i < placement->schemes_own.size / sizeof *spans; i++) {
        share += ldexp((double)(spans[i].last - spans[i].first), -64);
    }
    if (spans) {
        hr_warn(warner,
                "%.3g%% of the keys have no fixed server: nginx meets too many down points for "
                "them, and turns to round robin; we give the next live node",
                100 * share);
    }
}

static int by_span(const void *position, const void *each) {
    uint64_t high = *(const uint64_t *)position;
    return (high < ((const span *)each)->first) - (high > ((const span *)each)->last);
}

static void explain(const hr_placement *placement, hr_location location,
                    hashring_explanation *explanation, const char **primary_reason) {
    (void)explanation;
    hr_block kept = placement->schemes_own;
    uint64_t high = hr_high(location.position);
    if (kept.size && bsearch(&high, kept.bytes, kept.size / sizeof(span), sizeof(span), by_span)) {
        *primary_reason =
            "the next live node; but nginx meets too many down points, and turns to round robin";
    }
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    bool any_up = members.count == 0;
    for (size_t i = 0; i < members.count; i++) {
        members.at[i]->points = 160 * hr_whole_weight(members.at[i]);
        any_up = any_up || !members.at[i]->node.down;
    }
    if (!any_up) {
        return hr_fail_member(error, HASHRING_INVALID, members.at[0], "down", "every node is down");
    }
    HR_TRY(hr_build_points(build, add_points, error));
    bool *down = HR_NEW(bool, members.count + 1);
    bool any_down = false;
    for (size_t i = 0; down && i < members.count; i++) {
        any_down |= down[members.at[i]->id] = members.at[i]->node.down;
    }
    // nginx settles collisions first, so a token that a down server won does not pass to the loser.
    hashring_status status = down && (!any_down || find_round_robin(build->placement, down))
                                 ? hr_exclude_members(build, down, error)
                                 : hr_no_memory(error);
    hr_free(down);
    return status;
}

static hashring_status name_server(const char *server, hashring_server_name *result,
                                   hashring_error *error) {
    (void)error;
    server_parts parts = split(server);
    if (!parts.is_socket && !*parts.port) {
        snprintf(result->address, sizeof result->address, "%s:80", server);
    }
    return HASHRING_OK;
}

const hr_scheme hr_scheme_nginx = {
    .about = {.name = "nginx",
              .summary = "nginx's `hash ... consistent`",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("weight", "down")},
    .warn = warn,
    .explain = explain,
    .hash = &hr_hash_crc32,
    .hash_name = "crc32",
    .build = place_nodes,
    .name_server = name_server,
};
