#include "key_table.h"

#include <errno.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 1 << 17 };

struct cli_keys {
    cli_key_format format;
    hashring_key_source source;
    char **arguments; // or else:
    size_t arguments_left;
    FILE *stream;
    const char *name;
    bool measured, ended;
    cli_key_table table;

    char *buffer;
    size_t capacity;
    size_t start, scanned, end; // of the next line, the search for its end, and what has been read
    uint64_t line, key_count;
    const char *problem; // with `bad`, on the current line
    hashring_key bad;

    uint8_t *decoded;
    size_t decoded_capacity;
    size_t asked; // how far cli_keys_text_of has come
    bool has_loads;
    hashring_key texts[CLI_BATCH], keys[CLI_BATCH];
    double loads[CLI_BATCH];
    uint64_t lines[CLI_BATCH];
};

cli_keys *cli_keys_of(char **texts, size_t count, cli_key_format format) {
    cli_keys *keys = cli_allocate(1, sizeof *keys);
    keys->format = format;
    keys->arguments = texts;
    keys->arguments_left = count;
    return keys;
}

cli_keys *cli_keys_open(const char *path, cli_key_format format, bool measured) {
    cli_keys *keys = cli_keys_of(NULL, 0, format);
    keys->stream = cli_open(path);
    keys->name = cli_file_name(path);
    keys->measured = measured;
    keys->capacity = FIRST_CAPACITY;
    keys->buffer = cli_allocate(keys->capacity + CLI_KEY_PADDING, 1);
    return keys;
}

// Takes whatever has arrived, where fread would wait to fill the buffer.
static void read_more(cli_keys *keys) {
    if (keys->start) {
        memmove(keys->buffer, keys->buffer + keys->start, keys->end - keys->start);
        keys->scanned -= keys->start;
        keys->end -= keys->start;
        keys->start = 0;
    }
    if (keys->end == keys->capacity) {
        keys->capacity *= 2;
        keys->buffer = cli_resize(keys->buffer, keys->capacity + CLI_KEY_PADDING, 1);
    }
    ssize_t count =
        read(fileno(keys->stream), keys->buffer + keys->end, keys->capacity - keys->end);
    if (count < 0 && errno != EINTR) {
        cli_fail("cannot read %s: %s", keys->name, strerror(errno));
    }
    keys->ended = count == 0;
    keys->end += count > 0 ? (size_t)count : 0;
}

// Fills `texts` with the whole lines that are in the buffer.
static size_t split_lines(cli_keys *keys) {
    const char *line = keys->buffer + keys->start;
    const char *from = keys->buffer + keys->scanned;
    const char *end = keys->buffer + keys->end;
    size_t count = 0;
    while (count < CLI_BATCH) {
        const char *feed = memchr(from, '\n', (size_t)(end - from));
        if (!feed) {
            from = end;
            if (keys->ended && line < end) {
                keys->texts[count++] = (hashring_key){line, (size_t)(end - line)};
                line = end;
            }
            break;
        }
        keys->texts[count++] =
            (hashring_key){line, (size_t)(feed - line) - (feed > line && feed[-1] == '\r')};
        line = from = feed + 1;
    }
    keys->start = (size_t)(line - keys->buffer);
    keys->scanned = (size_t)(from - keys->buffer);
    hashring_key *first = keys->texts;
    if (keys->line == 0 && count && first->length >= 3 &&
        memcmp(first->data, "\xEF\xBB\xBF", 3) == 0) {
        *first = (hashring_key){(const char *)first->data + 3, first->length - 3};
    }
    return count;
}

static bool parse_load(char *text, size_t length, double *load) {
    // Most loads are whole numbers, for which strtod is slow, and even hr_parse_number shows.
    uint64_t whole = 0;
    size_t digits = 0;
    for (; digits < length && digits < 18 && text[digits] >= '0' && text[digits] <= '9'; digits++) {
        whole = whole * 10 + (uint64_t)(text[digits] - '0');
    }
    *load = (double)whole;
    if (digits && digits == length) {
        return true;
    }
    hashring_key trimmed = cli_without_spaces((hashring_key){text, length});
    text = (char *)trimmed.data;
    length = trimmed.length;
    text[length] = '\0'; // over the line's ending
    *load = 1;           // for an empty column
    return length == 0 || (strlen(text) == length && cli_parse_decimal(text, load) && *load < 1e30);
}

// Sets `key` to its part of the line, and returns the load's part, whose data is NULL for none.
static hashring_key split_line(const cli_keys *keys, uint64_t line, hashring_key *key) {
    hashring_key load = {0};
    const char *text = key->data;
    if (keys->table.separator) {
        const char *problem = key->length ? cli_split_row(&keys->table, *key, key, &load) : NULL;
        if (!problem && keys->table.separator == ';' && load.data &&
            memchr(load.data, '.', load.length)) {
            problem = "with semicolons, a point in a number may mark thousands; remove it";
        }
        if (problem) {
            cli_fail("%s, line %llu: %s, or add --lines if each whole line is a key", keys->name,
                     (unsigned long long)line, problem);
        }
        return load;
    }
    const char *tab = memchr(text, '\t', key->length);
    if (tab) {
        load = (hashring_key){tab + 1, (size_t)(text + key->length - tab - 1)};
        key->length = (size_t)(tab - text);
    }
    return load;
}

// Leaves the keys in `texts`. A list to be measured also gives its loads, and loses its empty
// lines.
static size_t separate_columns(cli_keys *keys, size_t count) {
    const char *begin = keys->texts[0].data;
    const char *end = (const char *)keys->texts[count - 1].data + keys->texts[count - 1].length;
    bool has_columns = keys->table.separator || memchr(begin, '\t', (size_t)(end - begin));
    keys->has_loads = has_columns && keys->measured;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        hashring_key text = keys->texts[i];
        if (text.length && *(const char *)text.data == ' ' && keys->format.layout != CLI_LINES &&
            !cli_without_spaces(text).length) {
            text.length = 0;
        }
        keys->loads[kept] = 1;
        keys->lines[kept] = keys->line + i + 1;
        hashring_key load =
            has_columns ? split_line(keys, keys->lines[kept], &text) : (hashring_key){0};
        if (load.data && keys->measured &&
            !parse_load((char *)load.data, load.length, &keys->loads[kept])) {
            cli_fail("%s, line %llu: after the %s there must be a size or count, 0 or more, not "
                     "\"%.40s\"; use --header for a header, and --hex for keys that have tabs",
                     keys->name, (unsigned long long)keys->lines[kept],
                     keys->table.separator > '\t' ? "key" : "tab", (const char *)load.data);
        }
        keys->texts[kept] = text;
        kept += text.length > 0 || !keys->measured;
    }
    return kept;
}

// Stops at a bad key, which the next call reports.
static size_t decode(cli_keys *keys, size_t count) {
    size_t needed = 1;
    for (size_t i = 0; i < count; i++) {
        needed += cli_decoded_size(keys->format, keys->texts[i].length) + 1;
    }
    if (needed > keys->decoded_capacity) {
        keys->decoded = cli_resize(keys->decoded, needed, 1);
        keys->decoded_capacity = needed;
    }
    uint8_t *next = keys->decoded;
    for (size_t i = 0; i < count; i++) {
        keys->keys[i] = (hashring_key){next, 0};
        if (keys->texts[i].length || !keys->stream) {
            keys->problem =
                cli_decode_key(keys->format, keys->texts[i], next, &keys->keys[i].length);
        }
        if (keys->problem) {
            keys->bad = keys->texts[i];
            keys->line = keys->measured ? keys->lines[i] : keys->line - count + i + 1;
            return i;
        }
        next += keys->keys[i].length + 1;
    }
    return count;
}

static void fail_on_bad_key(const cli_keys *keys) {
    if (!keys->problem) {
        return;
    }
    int shown = keys->bad.length < 80 ? (int)keys->bad.length : 80;
    if (!keys->stream) {
        cli_fail("key \"%.*s\" %s", shown, (const char *)keys->bad.data, keys->problem);
    }
    cli_fail("%s, line %llu: key \"%.*s\" %s", keys->name, (unsigned long long)keys->line, shown,
             (const char *)keys->bad.data, keys->problem);
}

static size_t take_arguments(cli_keys *keys) {
    size_t count = 0;
    for (; count < CLI_BATCH && keys->arguments_left; count++, keys->arguments_left--) {
        const char *text = *keys->arguments++;
        size_t length = strlen(text);
        keys->texts[count] =
            (hashring_key){memcpy(cli_keep(length + CLI_KEY_PADDING, 1), text, length), length};
    }
    return count;
}

static size_t drop_header(cli_keys *keys, size_t count) {
    cli_key_file file = {keys->name, keys->format, keys->measured, keys->ended};
    size_t dropped = cli_inspect_lines(&keys->table, file, keys->texts, count);
    memmove(keys->texts, keys->texts + dropped, (count - dropped) * sizeof *keys->texts);
    keys->line += dropped;
    return count - dropped;
}

static size_t take_lines(cli_keys *keys) {
    for (;;) {
        size_t lines = split_lines(keys);
        size_t rows = lines && !keys->table.is_settled ? drop_header(keys, lines) : lines;
        size_t count =
            rows && (keys->measured || keys->table.separator) ? separate_columns(keys, rows) : rows;
        keys->line += rows;
        if (count || (keys->ended && !lines)) {
            return count;
        }
        if (!lines) {
            read_more(keys);
        }
    }
}

cli_batch cli_keys_next(cli_keys *keys) {
    fail_on_bad_key(keys);
    size_t count = keys->stream ? take_lines(keys) : take_arguments(keys);
    if (keys->format.column_count && (count = decode(keys, count)) == 0) {
        fail_on_bad_key(keys);
    }
    keys->asked = 0;
    keys->key_count += count;
    bool more_ready = count == CLI_BATCH && keys->stream && !keys->format.column_count &&
                      memchr(keys->buffer + keys->scanned, '\n', keys->end - keys->scanned);
    return (cli_batch){.texts = keys->texts,
                       .keys = keys->format.column_count ? keys->keys : keys->texts,
                       .loads = keys->has_loads ? keys->loads : NULL,
                       .count = count,
                       .from_lines = keys->stream,
                       .is_last_ready = !more_ready};
}

static size_t next_for_library(void *context, const hashring_key **batch_keys,
                               const double **loads) {
    cli_keys *keys = context;
    cli_batch batch = cli_keys_next(keys);
    if (keys->key_count == 0) {
        cli_fail("%s has no keys", keys->name);
    }
    cli_progress("%llu keys read", (unsigned long long)keys->key_count);
    *batch_keys = batch.keys;
    *loads = batch.loads;
    return batch.count;
}

cli_keys *cli_measured_keys(const cli_arguments *arguments) {
    const char *path = cli_value(arguments, "keys");
    return path ? cli_keys_open(path, cli_read_key_format(arguments), true) : NULL;
}

const hashring_key_source *cli_keys_source(cli_keys *keys) {
    if (!keys) {
        return NULL;
    }
    keys->source = (hashring_key_source){.next = next_for_library, .context = keys};
    return &keys->source;
}

hashring_key cli_keys_text_of(cli_keys *keys, hashring_key key) {
    if (!keys->format.column_count) {
        return key;
    }
    while (keys->keys[keys->asked].data != key.data) {
        keys->asked++;
    }
    return keys->texts[keys->asked];
}

void cli_keys_close(cli_keys *keys) {
    if (!keys) {
        return;
    }
    cli_end_progress();
    cli_close(keys->stream);
    free(keys->buffer);
    free(keys->decoded);
    free(keys);
}
