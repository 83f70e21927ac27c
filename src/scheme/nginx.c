// `nginx`: version 1.22's `hash KEY consistent`.
#include "scheme/points.h"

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

static bool is_met(const hr_table *table, size_t slot) {
    return !hr_table_is_gap(table, slot) && !hr_table_is_hidden(table, slot);
}

static bool add_round_robin(hr_layout *layout, size_t *capacity, hr_interval span) {
    hr_interval *last =
        layout->round_robin_count ? &layout->round_robin[layout->round_robin_count - 1] : NULL;
    if (last && last->first - 1 == span.last) {
        last->first = span.first;
    } else if (HR_RESERVE(layout->round_robin, *capacity, layout->round_robin_count + 1)) {
        layout->round_robin[layout->round_robin_count++] = span;
    } else {
        return false;
    }
    return true;
}

// nginx tries a key's point and the 20 after it. The spans are found from the top down.
static bool find_round_robin(hr_layout *layout, const bool *down) {
    enum { POINTS_TRIED = 21 };
    const hr_table *table = &layout->table;
    size_t run = 0; // of down points, from the one above `slot`
    for (size_t slot = 0;
         slot < table->end && (!is_met(table, slot) || down[hr_table_owner(table, slot)]); slot++) {
        run += is_met(table, slot);
    }
    size_t capacity = 0;
    uint64_t above = UINT64_MAX;
    bool ok = true;
    for (size_t slot = table->end; ok && slot-- > 0;) {
        if (is_met(table, slot)) {
            uint64_t last = table->high[slot] | UINT32_MAX;
            ok = run < POINTS_TRIED || last == above ||
                 add_round_robin(layout, &capacity, (hr_interval){last + 1, above});
            run = down[hr_table_owner(table, slot)] ? run + 1 : 0;
            above = last;
        }
    }
    return ok &&
           (run < POINTS_TRIED || add_round_robin(layout, &capacity, (hr_interval){0, above}));
}

static hashring_status build(const hr_settings *settings, hr_members members, hr_layout *layout,
                             hashring_error *error) {
    bool any_up = members.count == 0;
    for (size_t i = 0; i < members.count; i++) {
        members.at[i]->points = 160 * hr_whole_weight(members.at[i]);
        any_up = any_up || !members.at[i]->node.down;
    }
    if (!any_up) {
        return hr_fail_member(error, HASHRING_INVALID, members.at[0], "down", "every node is down");
    }
    HR_TRY(hr_build_points(settings, members, add_points, layout, error));
    bool *down = HR_NEW(bool, members.count + 1);
    bool any_down = false;
    for (size_t i = 0; down && i < members.count; i++) {
        any_down |= down[members.at[i]->id] = members.at[i]->node.down;
    }
    // nginx settles collisions first, so a token that a down server won does not pass to the loser.
    hashring_status status = down && (!any_down || find_round_robin(layout, down))
                                 ? hr_exclude_members(members, down, layout, error)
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
    .about = {.name = "nginx", .summary = "nginx's `hash ... consistent`"},
    .traits = HR_WEIGHTS | HR_DOWN,
    .hash = &hr_hash_crc32,
    .hash_name = "crc32",
    .build = build,
    .name_server = name_server,
};
