#include "key_table.h"

#include <ctype.h>

enum { LINES_INSPECTED = 100 };

static const char *const key_headings[] = {"key", "keys", "key_name", "keyname", "key name", NULL};
static const char *const load_headings[] = {"size",   "bytes", "size_in_bytes", "size_bytes",
                                            "memory", "count", "requests",      "hits",
                                            "load",   NULL};

// Not isblank, which on macOS can take a byte of a UTF-8 character for a no-break space.
static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

hashring_key cli_without_spaces(hashring_key field) {
    const char *text = field.data;
    for (; field.length && is_blank(*text); field.length--) {
        text++;
    }
    while (field.length && is_blank(text[field.length - 1])) {
        field.length--;
    }
    return (hashring_key){text, field.length};
}

static bool is_heading(hashring_key field, const char *const *headings) {
    field = cli_without_spaces(field);
    const char *text = field.data;
    while (*headings &&
           (strlen(*headings) != field.length || strncasecmp(*headings, text, field.length) != 0)) {
        headings++;
    }
    return *headings;
}

// Cuts the next field off `rest`, whose data is NULL after the last. Quotes stay on it.
static hashring_key take_field(const cli_key_table *table, hashring_key *rest) {
    const char *text = rest->data;
    bool may_quote = table->has_quotes && rest->length && *text == '"';
    bool is_inside = false;
    size_t length = 0;
    for (; length < rest->length && (is_inside || text[length] != table->separator); length++) {
        is_inside ^= may_quote && text[length] == '"';
    }
    *rest = length < rest->length ? (hashring_key){text + length + 1, rest->length - length - 1}
                                  : (hashring_key){0};
    return (hashring_key){text, length};
}

static bool is_quoted(hashring_key field) {
    const char *text = field.data;
    return field.length >= 2 && text[0] == '"' && text[field.length - 1] == '"';
}

static hashring_key inside_quotes(hashring_key field) {
    return is_quoted(field) ? (hashring_key){(const char *)field.data + 1, field.length - 2}
                            : field;
}

// False unless the quotes inside come in pairs.
static bool unquote(hashring_key *field) {
    if (!field->length || *(const char *)field->data != '"') {
        return true;
    }
    bool ok = is_quoted(*field);
    hashring_key inner = inside_quotes(*field);
    char *text = (char *)inner.data;
    *field = (hashring_key){text, 0};
    for (size_t i = 0; ok && i < inner.length; i++) {
        ok = text[i] != '"' || (++i < inner.length && text[i] == '"');
        text[field->length++] = text[i];
    }
    return ok;
}

const char *cli_split_row(const cli_key_table *table, hashring_key row, hashring_key *key,
                          hashring_key *load) {
    size_t count = 0;
    *load = (hashring_key){0};
    for (; row.data; count++) {
        hashring_key field = take_field(table, &row);
        field = table->is_padded ? cli_without_spaces(field) : field;
        if (table->has_quotes && !unquote(&field)) {
            return "a quoted field does not end on this line";
        }
        *key = count == table->key_column ? field : *key;
        *load = count == table->load_column ? field : *load;
    }
    bool may_be_short = table->separator == '\t' && count > table->key_column;
    return count == table->column_count || (may_be_short && count < table->column_count)
               ? NULL
               : "the row has another number of fields than the first; quote a key that has the "
                 "separator in it";
}

static size_t count_fields(char separator, hashring_key line) {
    const cli_key_table table = {.separator = separator, .has_quotes = true};
    size_t count = 0;
    for (; line.data; count++) {
        take_field(&table, &line);
    }
    return count;
}

// Sets the columns, and returns whether the line names any.
static bool read_header(cli_key_table *table, hashring_key line) {
    bool names_key = false;
    bool has_number = false;
    table->load_column = SIZE_MAX;
    for (; line.data; table->column_count++) {
        hashring_key field = inside_quotes(take_field(table, &line));
        hashring_key ending = cli_without_spaces(field);
        bool is_some_key =
            ending.length > 4 &&
            strncasecmp((const char *)ending.data + ending.length - 4, "_key", 4) == 0;
        if (!names_key && (is_some_key || is_heading(field, key_headings))) {
            names_key = true;
            table->key_column = table->column_count;
        } else if (table->load_column == SIZE_MAX && is_heading(field, load_headings)) {
            table->load_column = table->column_count;
        }
        has_number |= field.length && isdigit(*(const unsigned char *)field.data);
    }
    if (has_number || (!names_key && table->load_column == 0)) { // a row, whose key is such a word
        table->key_column = 0;
        table->load_column = SIZE_MAX;
        return false;
    }
    table->names_key = names_key;
    return names_key || table->load_column != SIZE_MAX;
}

static char separator_of(hashring_key line, cli_key_layout layout) {
    if (layout == CLI_TSV || (layout != CLI_CSV && count_fields('\t', line) > 1)) {
        return '\t';
    }
    return count_fields(';', line) > count_fields(',', line) ? ';' : ',';
}

static bool ends_in_number(hashring_key line) {
    const char *text = line.data;
    size_t length = line.length;
    while (length && (isdigit((unsigned char)text[length - 1]) || text[length - 1] == '.' ||
                      text[length - 1] == '"')) {
        length--;
    }
    return length && length < line.length && strchr(",;\t ", text[length - 1]);
}

// Whether the first line is a header. If it makes the list a table, that is settled.
static bool inspect_first(cli_key_table *table, cli_key_file file, hashring_key line) {
    cli_key_format format = file.format;
    cli_key_table found = {.separator = separator_of(line, format.layout), .is_settled = true};
    found.has_quotes = found.separator != '\t' || *(const char *)line.data == '"';
    bool is_header = read_header(&found, line);
    bool has_columns = found.column_count > 1 || is_quoted(line);
    if (format.layout == CLI_UNKNOWN_LAYOUT && !(has_columns && (is_header || format.has_header))) {
        table->may_be_header = is_header && file.measured && !format.has_header;
        return format.has_header;
    }
    if (is_header && !found.names_key && found.column_count > 2 && !format.has_header) {
        cli_fail(
            "%s has no column named `key`; give one that name, or add --header to take the first",
            file.name);
    }
    found.is_padded = is_header &&
                      memmem(line.data, line.length, (char[]){found.separator, ' '}, 2) &&
                      found.key_column;
    // As in a plain list, a second column is the load, unless it is seen to be something else.
    if (found.column_count == 2 && found.key_column == 0 &&
        (is_header ? found.separator == '\t' : format.has_header || ends_in_number(line))) {
        found.load_column = 1;
    }
    *table = found;
    return is_header || format.has_header;
}

static void check_later_line(const cli_key_table *table, cli_key_file file, hashring_key line) {
    cli_key_table found = {.separator = separator_of(line, CLI_UNKNOWN_LAYOUT), .has_quotes = true};
    if (read_header(&found, line) && found.column_count > 1 && found.load_column != SIZE_MAX) {
        cli_fail("%s has a header, \"%.*s\", below its first line; remove what is above it, or add "
                 "--lines if each whole line is a key",
                 file.name, line.length < 80 ? (int)line.length : 80, (const char *)line.data);
    }
    if (table->may_be_header && table->lines_seen == 1 && !is_heading(line, key_headings)) {
        cli_fail("%s begins with a heading; add --header if it is one, or --lines if it is a key",
                 file.name);
    }
}

static void check_encoding(cli_key_file file, hashring_key line) {
    const char *text = line.data;
    size_t nuls[2] = {0};
    size_t returns = 0;
    for (size_t i = 0; i < line.length; i++) {
        nuls[i % 2] += text[i] == '\0';
        returns += text[i] == '\r';
    }
    bool has_mark =
        line.length >= 2 && (!memcmp(text, "\xFF\xFE", 2) || !memcmp(text, "\xFE\xFF", 2));
    bool alternates =
        line.length >= 5 && nuls[0] + nuls[1] >= line.length / 2 && (!nuls[0] || !nuls[1]);
    if (line.length >= 3 && memcmp(text, "\x1F\x8B\x08", 3) == 0) {
        cli_fail("%s is compressed; pass it through `zcat`", file.name);
    }
    if (file.measured && line.length == 1 && *text == '[') {
        cli_fail("%s is JSON; take the keys out with `jq -r`, or add --lines", file.name);
    }
    if (has_mark || alternates) {
        cli_fail("%s is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`, or add --lines if "
                 "these bytes are the keys",
                 file.name);
    }
    returns -= text[line.length - 1] == '\r' && returns == 1;
    if (returns > 1 || (returns && file.is_unended)) {
        cli_fail("%s has lines that end in CR alone; convert it with `tr '\\r' '\\n'`, or add "
                 "--lines if CR is part of the key",
                 file.name);
    }
}

// What tools put around keys when they print them for people.
static const char *wrapping_of(hashring_key line) {
    const char *text = line.data;
    size_t spaces = 0;
    while (spaces < line.length && text[spaces] == ' ') {
        spaces++;
    }
    size_t end = spaces;
    while (end < line.length && isdigit((unsigned char)text[end])) {
        end++;
    }
    if (end > spaces && end + 3 < line.length && memcmp(text + end, ") \"", 3) == 0) {
        return "are numbered by redis-cli; list the keys with `redis-cli --scan`";
    }
    char last = text[line.length - 1];
    if (line.length > 2 && strchr("[{", *text) && text[1] == '"') {
        return "are JSON; take the keys out with `jq -r`";
    }
    return spaces || last == ' ' || last == '\r' ? "begin or end in spaces or CR; remove those"
                                                 : NULL;
}

static struct row_shape shape_of(hashring_key line) {
    hashring_key rest = line;
    hashring_key first = take_field(&(cli_key_table){.separator = '\t'}, &rest);
    return (struct row_shape){count_fields(',', first) - 1, count_fields(';', first) - 1,
                              count_fields('\t', line) - 1, is_quoted(first), wrapping_of(line)};
}

// Keys can have commas and quotes. But when every line has the same ones, it takes the user to say.
static void compare_shapes(cli_key_table *table, hashring_key line) {
    struct row_shape next = shape_of(line);
    struct row_shape *shared = &table->shape;
    *shared = table->lines_seen++ ? *shared : next;
    shared->commas *= shared->commas == next.commas;
    shared->tabs *= shared->tabs == next.tabs;
    // A header ends in no number.
    shared->semicolons *=
        shared->semicolons == next.semicolons && (ends_in_number(line) || table->lines_seen == 1);
    shared->is_quoted &= next.is_quoted;
    shared->wrapping = shared->wrapping == next.wrapping ? next.wrapping : NULL;
}

static void refuse_unnamed_table(cli_key_table *table, cli_key_file file) {
    struct row_shape shared = table->shape;
    if (shared.wrapping && !shared.tabs && (table->lines_seen > 1 || file.measured)) {
        cli_fail("the lines of %s %s, or add --lines if each whole line is a key", file.name,
                 shared.wrapping);
    }
    bool is_tsv = shared.tabs > file.measured || (shared.tabs && shared.is_quoted);
    bool is_csv = !shared.tabs && (shared.commas || shared.semicolons || shared.is_quoted);
    if ((is_tsv || is_csv) && table->lines_seen > 1) {
        cli_fail(
            "%s looks like %s; add --%s to take the keys from its first column (and --header if "
            "it has one), or --lines if each whole line is a key",
            file.name, is_tsv ? "TSV" : "CSV", is_tsv ? "tsv" : "csv");
    }
    table->is_settled = table->lines_seen > 1;
}

size_t cli_inspect_lines(cli_key_table *table, cli_key_file file, const hashring_key *lines,
                         size_t count) {
    size_t header_end = 0;
    table->is_settled = file.format.layout == CLI_LINES;
    for (size_t i = 0; i < count && !table->is_settled && table->lines_seen < LINES_INSPECTED;
         i++) {
        if (lines[i].length && !table->has_begun) {
            table->has_begun = true;
            check_encoding(file, lines[i]);
            header_end = inspect_first(table, file, lines[i]) ? i + 1 : 0;
        } else if (lines[i].length) {
            check_later_line(table, file, lines[i]);
        }
        if (lines[i].length && i >= header_end) {
            compare_shapes(table, lines[i]);
        }
    }
    if (!table->is_settled) {
        refuse_unnamed_table(table, file);
    }
    return header_end;
}
