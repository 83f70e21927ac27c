// --hex, and Cassandra's serialisation of partition keys for --key-type.
#include "format/document.h"
#include "keys.h"

const cli_option cli_key_options[] = {
    CLI_KEY_LIST_OPTIONS,
    {.name = "key-type",
     .value = "TYPE,...",
     .help = "Cassandra: int, bigint, uuid, text...; join a key's columns with :"},
    {0},
};

const cli_option cli_sample_options[] = {
    {.name = "keys", .value = "FILE", .help = "range: choose starts from this sample of keys"},
    CLI_KEY_LIST_OPTIONS,
    {0},
};

typedef const char *decoder(const char *text, size_t length, size_t width, uint8_t *bytes,
                            size_t *size);

struct cli_column_type {
    const char *name;
    decoder *decode;
    size_t width; // in bytes, where it is fixed
};

static const char *decode_text(const char *text, size_t length, size_t width, uint8_t *bytes,
                               size_t *size) {
    (void)width;
    memmove(bytes, text, length);
    *size = length;
    return NULL;
}

static const char *decode_hex(const char *text, size_t length, size_t width, uint8_t *bytes,
                              size_t *size) {
    (void)width;
    size_t at = length >= 2 && text[0] == '0' && text[1] == 'x' ? 2 : 0;
    *size = (length - at) / 2;
    return hr_hex_decode(text + at, length - at, bytes)
               ? NULL
               : "is not hexadecimal, two digits to a byte";
}

static const char *decode_uuid(const char *text, size_t length, size_t width, uint8_t *bytes,
                               size_t *size) {
    char digits[32];
    size_t count = 0;
    bool valid = length == 36;
    for (size_t at = 0; valid && at < length; at++) {
        if (at == 8 || at == 13 || at == 18 || at == 23) {
            valid = text[at] == '-';
        } else {
            digits[count++] = text[at];
        }
    }
    *size = width;
    return valid && hr_hex_decode(digits, count, bytes)
               ? NULL
               : "is not a UUID such as 123e4567-e89b-12d3-a456-426614174000";
}

static const char *decode_integer(const char *text, size_t length, size_t width, uint8_t *bytes,
                                  size_t *size) {
    bool is_negative = length && text[0] == '-';
    size_t sign = is_negative || (length && text[0] == '+');
    hr_u128 most = ((hr_u128)1 << (8 * width - 1)) - (is_negative ? 0 : 1);
    hr_u128 magnitude;
    if (!hr_parse_number(text + sign, length - sign, most, &magnitude)) {
        return "is not an integer within the range of its type";
    }
    uint64_t value = is_negative ? -(uint64_t)magnitude : (uint64_t)magnitude;
    for (*size = 0; *size < width; ++*size) {
        bytes[*size] = (uint8_t)(value >> 8 * (width - 1 - *size));
    }
    return NULL;
}

static const cli_column_type types[] = {
    {"blob", decode_hex, 0},         {"text", decode_text, 0},       {"varchar", decode_text, 0},
    {"ascii", decode_text, 0},       {"int", decode_integer, 4},     {"bigint", decode_integer, 8},
    {"smallint", decode_integer, 2}, {"tinyint", decode_integer, 1}, {"uuid", decode_uuid, 16},
    {"timeuuid", decode_uuid, 16},
};

static const cli_column_type *find_type(const char *name) {
    for (size_t i = 0; i < COUNT(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            return &types[i];
        }
    }
    cli_fail_usage(
        "unknown key type \"%s\"; use text, varchar, ascii, blob, tinyint, smallint, int, "
        "bigint, uuid or timeuuid, and for a composite key a list such as text,int",
        name);
}

static cli_key_layout read_layout(const cli_arguments *arguments) {
    bool lines = cli_flag(arguments, "lines");
    bool csv = cli_flag(arguments, "csv");
    bool tsv = cli_flag(arguments, "tsv");
    if (lines + csv + tsv > 1 || (lines && cli_flag(arguments, "header"))) {
        cli_fail_usage("give one of --lines, --csv and --tsv; --header does not go with --lines");
    }
    return lines ? CLI_LINES : csv ? CLI_CSV : tsv ? CLI_TSV : CLI_UNKNOWN_LAYOUT;
}

cli_key_format cli_read_key_format(const cli_arguments *arguments) {
    const char *list = cli_value(arguments, "key-type");
    if (list && cli_flag(arguments, "hex")) {
        cli_fail_usage("give --hex or --key-type, not both");
    }
    list = cli_flag(arguments, "hex") ? "blob" : list;
    cli_key_format format = {.layout = read_layout(arguments),
                             .has_header = cli_flag(arguments, "header")};
    if (list) {
        format.columns = cli_keep(strlen(list) + 1, sizeof(const cli_column_type *));
        char *rest = cli_keep_string(list, strlen(list));
        for (const char *name; (name = strsep(&rest, ",")) != NULL;) {
            format.columns[format.column_count++] = find_type(name + strspn(name, " "));
        }
    }
    return format;
}

size_t cli_decoded_size(cli_key_format format, size_t length) {
    return length + format.column_count * 16;
}

// Copies text up to the next colon, reading \: as a colon, as nodetool getendpoints does.
static size_t take_column(const char **at, const char *end, uint8_t *copy) {
    size_t length = 0;
    for (; *at < end && **at != ':'; ++*at) {
        *at += **at == '\\' && *at + 1 < end && (*at)[1] == ':';
        copy[length++] = (uint8_t)(*at)[0];
    }
    return length;
}

const char *cli_decode_key(cli_key_format format, hashring_key text, uint8_t *bytes,
                           size_t *length) {
    if (format.column_count == 1) {
        const cli_column_type *type = format.columns[0];
        return type->decode(text.data, text.length, type->width, bytes, length);
    }
    // Each column is a two-byte length, its bytes and a zero.
    const char *at = text.data;
    const char *end = at + text.length;
    *length = 0;
    for (size_t i = 0; i < format.column_count; i++) {
        const cli_column_type *type = format.columns[i];
        uint8_t *value = bytes + *length + 2;
        size_t size = take_column(&at, end, value);
        if ((at == end) != (i + 1 == format.column_count)) {
            return "does not have one column for each type, joined by : (write \\: for a colon)";
        }
        at += at < end;
        const char *problem = type->decode((const char *)value, size, type->width, value, &size);
        if (problem || size > UINT16_MAX) {
            return problem ? problem : "has a column of more than 65535 bytes";
        }
        value[-2] = (uint8_t)(size >> 8);
        value[-1] = (uint8_t)size;
        value[size] = 0;
        *length += size + 3;
    }
    return NULL;
}

const char *cli_key_expression(const hashring *ring) {
    const hashring_config *config = hashring_get_config(ring);
    for (size_t i = 0; i < config->source_count; i++) {
        if (strcmp(config->source[i].name, "key") == 0) {
            return config->source[i].value;
        }
    }
    return NULL;
}
