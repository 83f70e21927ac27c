// Reading, changing and writing the ring.
#include "editing.h"

#include "format/file.h"
#include "keys.h"
#include "output.h"

const cli_option cli_output_options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "write the ring to FILE, atomically, instead of printing it"},
    {.name = "json", .help = "write the ring as JSON instead of YAML"},
    {0},
};

const cli_option cli_move_options[] = {
    {.name = "max-move",
     .value = "FRACTION",
     .help = "balanced, redis-cluster: move at most this much of the data"},
    {0},
};

const cli_option cli_ring_options[] = {
    {.name = "scheme", .value = "NAME", .help = "how keys are placed (default: ring)"},
    {.name = "vnodes", .value = "N", .help = "points per unit of weight (default: 1024)"},
    {.name = "replicas",
     .value = "N",
     .help = "copies of each key; cassandra also takes dc1=3,dc2=2"},
    {.name = "hash-tag", .value = "XY", .help = "hash only what lies between these two characters"},
    {.name = "hash", .value = "NAME", .help = "the key hash, in the schemes that offer a choice"},
    {.name = "label",
     .value = "TEXT",
     .help = "custom: what is hashed for a point, such as {node}#{i}"},
    {.name = "tie", .value = "at|after", .help = "custom: where a key that equals a token goes"},
    {.name = "option",
     .value = "KEY=VALUE",
     .help = "one of the scheme's options; may be repeated",
     .repeats = true},
    {0},
};

static const char *split_pair(const char *what, char *pair) {
    char *equals = strchr(pair, '=');
    if (!equals) {
        cli_fail_usage("%s needs NAME=VALUE, not \"%s\"", what, pair);
    }
    *equals = '\0';
    return equals + 1;
}

void cli_read_replicas(const char *text, hashring_config *config) {
    config->replicas = 0;
    config->datacenter_count = 0;
    if (!strchr(text, '=')) {
        config->replicas = cli_whole_number("--replicas", text, 1, UINT32_MAX);
        return;
    }
    hashring_datacenter *all = cli_keep(strlen(text), sizeof *all);
    char *rest = cli_keep_string(text, strlen(text));
    for (char *name; (name = strsep(&rest, ",")) != NULL;) {
        name += strspn(name, " ");
        const char *count = split_pair("--replicas", name);
        all[config->datacenter_count++] =
            (hashring_datacenter){name, cli_whole_number("--replicas", count, 0, UINT32_MAX)};
    }
    config->datacenters = all;
}

static void read_scheme_options(const cli_arguments *arguments, hashring_config *config) {
    hashring_option *all = cli_keep(config->option_count + arguments->given_count, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < arguments->given_count; i++) {
        hashring_option given = arguments->given[i];
        if (strcmp(given.name, "option") == 0) {
            char *name = cli_keep_string(given.value, strlen(given.value));
            all[count++] = (hashring_option){name, split_pair("--option", name)};
        }
    }
    for (size_t i = 0, given = count; i < config->option_count; i++) {
        size_t match = 0;
        while (match < given && strcmp(all[match].name, config->options[i].name) != 0) {
            match++;
        }
        if (match == given) {
            all[count++] = config->options[i];
        }
    }
    config->options = all;
    config->option_count = count;
}

// An empty value clears the setting.
static void read_text(const cli_arguments *arguments, const char *name, const char **setting) {
    const char *value = cli_value(arguments, name);
    if (value) {
        *setting = *value ? value : NULL;
    }
}

void cli_read_settings(const cli_arguments *arguments, hashring_config *config) {
    const char *scheme = cli_value(arguments, "scheme");
    if (scheme && (!config->scheme || strcmp(scheme, config->scheme) != 0)) {
        *config = (hashring_config){.scheme = scheme,
                                    .replicas = config->replicas,
                                    .hash_tag = config->hash_tag,
                                    .source = config->source,
                                    .source_count = config->source_count};
    }
    if (cli_flag(arguments, "vnodes")) {
        config->vnodes =
            cli_whole_number("--vnodes", cli_value(arguments, "vnodes"), 1, UINT32_MAX);
    }
    if (cli_flag(arguments, "replicas")) {
        cli_read_replicas(cli_value(arguments, "replicas"), config);
    }
    read_text(arguments, "hash-tag", &config->hash_tag);
    read_text(arguments, "hash", &config->hash);
    read_text(arguments, "label", &config->label);
    read_text(arguments, "tie", &config->tie);
    read_scheme_options(arguments, config);
}

double cli_read_max_move(const cli_arguments *arguments) {
    const char *text = cli_value(arguments, "max-move");
    double fraction = text ? cli_decimal("--max-move", text) : 0;
    if (text && (fraction == 0 || fraction > 1)) {
        cli_fail_usage("--max-move is a fraction above 0 and up to 1, such as 0.05");
    }
    return fraction;
}

hashring *cli_read_input_ring(const cli_arguments *arguments,
                              const hashring_read_options *options) {
    const char *path = arguments->operands[options && options->format ? 1 : 0];
    cli_protect_input(path, cli_output_path(arguments));
    hashring *ring = cli_read_ring(path, options);
    cli_add_origin(ring);
    return ring;
}

void cli_apply(hashring *ring, const hashring_change *change) {
    hashring_error error;
    hashring_change warned = *change;
    warned.warn = cli_warn;
    cli_require(hashring_apply(ring, &warned, &error) == HASHRING_OK, &error);
}

void cli_split_ranges(const cli_arguments *arguments, hashring *ring) {
    const char *path = cli_value(arguments, "keys");
    if (path) {
        cli_protect_input(path, cli_output_path(arguments));
        hashring_error error;
        cli_keys *keys = cli_measured_keys(arguments);
        cli_require(hashring_split_ranges(ring, cli_keys_source(keys), &error) == HASHRING_OK,
                    &error);
        cli_keys_close(keys);
    }
}

static void say_what_is_left(const hashring *ring) {
    hashring_error error;
    hashring *balanced = hashring_clone(ring, &error);
    cli_require(balanced && hashring_rebalance(balanced, 0, &error) == HASHRING_OK, &error);
    hashring_plan *rest = hashring_plan_new(ring, balanced, NULL, &error);
    cli_require(rest, &error);
    if (rest->transfer_count) {
        fprintf(stderr,
                "%s of the copies have yet to move; run `hashring rebalance` on the new ring for "
                "the next step\n",
                cli_percent(rest->moved).text);
    }
    hashring_plan_free(rest);
    hashring_free(balanced);
}

int cli_write_ring(const cli_arguments *arguments, hashring *ring) {
    hashring_error error;
    const char *path = cli_output_path(arguments);
    char *text = cli_dump_ring(ring, cli_flag(arguments, "json"));
    if (path) {
        cli_require(hr_save_string(text, path, &error) == HASHRING_OK, &error);
    } else {
        fputs(text, stdout);
        free(text);
    }
    hashring_check(ring, cli_warn, NULL);
    // Raising `replicas` adds copies without evening out the rest.
    if (hashring_can(ring, HASHRING_REBALANCING) &&
        (cli_flag(arguments, "max-move") ||
         (arguments->command == &cli_set && cli_flag(arguments, "replicas")))) {
        say_what_is_left(ring);
    }
    hashring_free(ring);
    return EXIT_SUCCESS;
}
