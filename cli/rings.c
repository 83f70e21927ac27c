// Reading the ring that an argument names. One that was made from a pool's ring says so in a
// comment, by which `publish` sees whether it would undo someone else's change.
#include "cli.h"
#include "fleet/pool.h"
#include "format/file.h"

#include <hashring-fleet.h>

#define COMMENT "# made from pool "

enum { LONGEST_ORIGINS = 64 * HR_DIGEST_SIZE };

// Of the ring last read. Its digests each follow a space, the latest first.
static struct {
    char pool[HR_LONGEST_POOL + 1];
    char digests[LONGEST_ORIGINS];
} origins;

static void read_comment(const char *text) {
    const char *at = strstr(text, COMMENT);
    if (at) {
        at += strlen(COMMENT);
        int length = (int)strcspn(at, " \"\\\r\n");
        snprintf(origins.pool, sizeof origins.pool, "%.*s", length, at);
        at += length;
        snprintf(origins.digests, sizeof origins.digests, "%.*s", (int)strcspn(at, "\"\\\r\n"), at);
    }
}

static hashring *read_file(const char *path, hashring_read_options options, hashring_error *error) {
    options.name = cli_file_name(path);
    options.warn = options.warn ? options.warn : cli_warn;
    FILE *stream = cli_try_open(path);
    hr_text text = {0};
    hashring *ring = NULL;
    if ((stream ? hr_read_stream(stream, options.name, &text, error)
                : hr_fail_io("read", path, error)) == HASHRING_OK) {
        ring = hashring_parse(text.bytes, text.length, &options, error);
    }
    if (ring && text.bytes && !options.format) {
        read_comment(text.bytes);
    }
    cli_close(stream);
    free(text.bytes);
    return ring;
}

hashring *cli_try_read_ring(const char *path, const hashring_read_options *options,
                            hashring_error *error) {
    options = options ? options : &(hashring_read_options){0};
    origins.pool[0] = origins.digests[0] = '\0';
    if (!hashring_is_url(path) || options->format) {
        return read_file(path, *options, error);
    }
    hr_url url;
    if (hr_parse_url(path, &url, error) != HASHRING_OK) {
        return NULL;
    }
    memcpy(origins.pool, url.pool, sizeof origins.pool);
    return hashring_fleet_load(path, error);
}

hashring *cli_read_ring(const char *path, const hashring_read_options *options) {
    hashring_error error;
    hashring *ring = cli_try_read_ring(path, options, &error);
    cli_require(ring, &error);
    return ring;
}

const char *cli_origins(const char *pool) {
    return strcmp(pool, origins.pool) == 0 && *origins.digests ? origins.digests : NULL;
}

void cli_add_origin(const hashring *ring) {
    hashring_error error;
    hr_digest digest;
    if (*origins.pool) {
        cli_require(hr_digest_ring(ring, &digest, &error) == HASHRING_OK, &error);
        const char *earlier = cli_keep_string(origins.digests, strlen(origins.digests));
        snprintf(origins.digests, sizeof origins.digests, " %s%s", digest.text, earlier);
    }
}

char *cli_dump_ring(const hashring *ring, bool as_json) {
    hashring_error error;
    char *text = as_json ? hashring_dump_json(ring, &error) : hashring_dump(ring, &error);
    cli_require(text, &error);
    if (!*origins.pool) {
        return text;
    }
    hr_text marked = {0};
    if (as_json) { // which has no comments, so a field after the opening brace stands for one
        hr_text_printf(&marked, "{\n\"comment\": \"" COMMENT "%s%s\",%s", origins.pool,
                       origins.digests, text + 1);
    } else {
        hr_text_printf(&marked, "%s" COMMENT "%s%s\n", text, origins.pool, origins.digests);
    }
    free(text);
    text = hr_text_finish(&marked, &error);
    cli_require(text, &error);
    return text;
}
