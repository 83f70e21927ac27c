// The options, and which of them go together.
#include "command.h"
#include "format/draft.h"

#include <hashring-fleet.h>
#include <math.h>

const cli_option migrate_modes[] = {
    {.name = "apply",
     .help = "move the keys; needs a cluster, a URL, --stop and --start, or --offline"},
    {.name = "stop", .value = "CMD", .help = "returns once no client of OLD can write"},
    {.name = "start", .value = "CMD", .help = "starts the clients on NEW, and returns"},
    {.name = "restart-old", .value = "CMD", .help = "run if the attempt aborts after --stop"},
    {.name = "offline", .help = "the clients are stopped already"},
    {.name = "cleanup", .help = "after the commit, delete the old copies"},
    {.name = "dry-run", .help = "with --cleanup, only say what would go"},
    {.name = "status", .help = "say where the migration stands"},
    {.name = "abort", .help = "before the commit, delete the copies made so far"},
    {.name = "assume", .value = "RING", .help = "settle a doubt: the clients use old, or new"},
    {.name = "rescue",
     .value = "KIND",
     .help = "copy kept values (old, early or late) to owners that lack the key"},
    {.name = "discard", .value = "KIND", .help = "delete kept values, without proof"},
    {0},
};

const cli_option migrate_settings[] = {
    {.name = "memcached", .help = "the servers are memcached, not Redis"},
    {.name = "best-effort", .help = "memcached, live: accept that a deleted key may return"},
    {.name = "max-ttl",
     .value = "SECS",
     .help = "with --best-effort, the longest a copy lives (default 600)"},
    {.name = "drop-strays", .help = "memcached: delete keys that are not where the ring puts them"},
    {.name = "db", .value = "N", .help = "Redis database (default: the rings' redis_db, or 0)"},
    {.name = "rate", .value = "KEYS", .help = "the most keys to copy, seal or delete per second"},
    {.name = "allow-client",
     .value = "PATTERN",
     .help = "a client that may stay connected, by address or name",
     .repeats = true},
    {.name = "command-timeout", .value = "SECS", .help = "for each CMD (default 120)"},
    {.name = "hold-limit",
     .value = "SECS",
     .help = "with a URL, the longest that clients hold moving keys (default 1)"},
    CLI_JSON_OPTION,
    {0},
};

const cli_option migrate_connections[] = {
    {.name = "auth-file", .value = "FILE", .help = "a password; or a user, newline, password"},
    {.name = "node-auth",
     .value = "NODE=FILE",
     .help = "the same for the nodes of that name or address",
     .repeats = true},
    {.name = "tls", .help = "connect with TLS, and verify each server"},
    {.name = "cacert", .value = "FILE", .help = "the authority to trust (default: the system's)"},
    {.name = "cacertdir", .value = "DIR", .help = "a folder of such authorities"},
    {.name = "cert", .value = "FILE", .help = "a client certificate"},
    {.name = "key", .value = "FILE", .help = "its private key"},
    {.name = "sni",
     .value = "NAME",
     .help = "the name to ask for and verify, instead of each host"},
    {.name = "insecure", .help = "do not verify the servers"},
    {.name = "connect-timeout", .value = "SECS", .help = "for a connection (default 5)"},
    {.name = "timeout",
     .value = "SECS",
     .help = "for a reply, replicas or a pool's clients (default 30)"},
    {0},
};

const cli_option *find_option(const cli_option *group, const char *name) {
    while (group->name && strcmp(group->name, name) != 0) {
        group++;
    }
    return group->name ? group : NULL;
}

static void require(bool holds, const char *rule) {
    if (!holds) {
        cli_fail_usage("%s", rule);
    }
}

// The index of the option's value among the choices, whose first is unused; or 0.
static unsigned read_choice(const cli_arguments *arguments, const char *name,
                            const char *const choices[], unsigned count, const char *listed) {
    const char *value = cli_value(arguments, name);
    for (unsigned i = 1; value && i < count; i++) {
        if (strcmp(value, choices[i]) == 0) {
            return i;
        }
    }
    if (value) {
        cli_fail_usage("--%s is \"%s\"; it must be %s", name, value, listed);
    }
    return 0;
}

static migrate_kind read_kind(const cli_arguments *arguments, const char *name) {
    return (migrate_kind)read_choice(arguments, name, migrate_kind_names, KIND_COUNT,
                                     "old, early or late");
}

static migrate_mode read_mode(const cli_arguments *arguments) {
    static const char *const names[] = {[MODE_STATUS] = "status",
                                        [MODE_APPLY] = "apply",
                                        [MODE_CLEANUP] = "cleanup",
                                        [MODE_ABORT] = "abort"};
    migrate_mode mode = MODE_FORECAST;
    for (migrate_mode each = MODE_STATUS; each <= MODE_ABORT; each++) {
        if (cli_flag(arguments, names[each])) {
            if (mode != MODE_FORECAST) {
                cli_fail_usage("--%s and --%s are separate runs", names[mode], names[each]);
            }
            mode = each;
        }
    }
    bool has_overrides = cli_flag(arguments, "assume") || cli_flag(arguments, "rescue") ||
                         cli_flag(arguments, "discard");
    require(!has_overrides || (mode != MODE_STATUS && !cli_flag(arguments, "dry-run")),
            "--assume, --rescue and --discard change the servers, unlike --status and --dry-run");
    return has_overrides && mode == MODE_FORECAST ? MODE_NONE : mode;
}

static migrate_tls read_tls(const cli_arguments *arguments) {
    migrate_tls tls = {.enabled = cli_flag(arguments, "tls"),
                       .insecure = cli_flag(arguments, "insecure"),
                       .cacert = cli_value(arguments, "cacert"),
                       .cacertdir = cli_value(arguments, "cacertdir"),
                       .cert = cli_value(arguments, "cert"),
                       .key = cli_value(arguments, "key"),
                       .sni = cli_value(arguments, "sni")};
    require(tls.enabled || !(tls.insecure || tls.cacert || tls.cacertdir || tls.cert || tls.sni),
            "--cacert, --cacertdir, --cert, --sni and --insecure go with --tls");
    require(tls.cert || !tls.key, "--key goes with --cert");
    require(!tls.sni || tls.sni[0], "the --sni name is empty"); // which would verify no name
    return tls;
}

static void check_with_url(const migration *run, bool stops_clients) {
    const migrate_options *given = &run->options;
    require(!given->memcached,
            "memcached does not report changes, so its keys cannot move under a pool's clients; "
            "switch them with `hashring publish NEW URL --cache`");
    require(!stops_clients,
            "with a URL the pool holds its clients, so --stop, --start, --restart-old and "
            "--offline do not apply; run a proxy under `hashring follow --stop CMD --start CMD`");
    require(run->url == run->arguments->operands[OLD] ||
                (given->mode != MODE_APPLY && given->mode != MODE_ABORT),
            "for --apply and --abort, the pool's URL goes first, as the old ring");
}

static void check_combination(const migration *run) {
    const migrate_options *given = &run->options;
    bool has_command = run->stop || run->start || run->restart_old;
    bool offline = cli_flag(run->arguments, "offline");
    bool applies = given->mode == MODE_APPLY;
    if (run->url) {
        check_with_url(run, has_command || offline);
    }
    require(run->url || !cli_flag(run->arguments, "hold-limit"), "--hold-limit goes with a URL");
    require(applies || !(has_command || offline),
            "--stop, --start, --restart-old and --offline go with --apply");
    require(!(offline && has_command), "--offline runs no commands");
    require(!given->dry_run || given->mode == MODE_CLEANUP, "--dry-run goes with --cleanup");
    require(!applies || !(given->rescues || given->discards),
            "--rescue and --discard do not go with --apply");
    require(!given->rescues || given->rescues != given->discards,
            "run --cleanup between --rescue and --discard, so that the rescued values are durable");
    require(!(given->mode == MODE_CLEANUP && given->assumed == RING_OLD) &&
                !(given->mode == MODE_ABORT && given->assumed == RING_NEW),
            "--cleanup goes with --assume new, and --abort with --assume old");
    require(!given->best_effort || (given->memcached && !offline),
            "--best-effort is for --memcached without --offline; the rest is exact");
    require(!(given->memcached && has_command) || given->best_effort,
            "memcached does not report changes, so in a live move a key that is deleted during "
            "the copy may return; add --best-effort to accept that, or use --offline");
    require(!(given->memcached && given->has_database), "memcached has no --db");
    require(!given->drops_strays || given->memcached,
            "--drop-strays is for --memcached; on Redis, --assume old keeps the strays");
    require(!given->drops_strays || given->mode != MODE_STATUS,
            "--drop-strays does not go with --status");
}

// The first option that means nothing to Redis Cluster, or NULL.
static const char *find_standalone_option(const cli_arguments *arguments) {
    for (size_t i = 0; i < arguments->given_count; i++) {
        const char *name = arguments->given[i].name;
        if (!find_option(migrate_connections, name) &&
            !hr_is_listed("apply status rate json", name)) {
            return name;
        }
    }
    return NULL;
}

void choose_procedure(migration *run) {
    migrate_options *given = &run->options;
    const char *unfit = find_standalone_option(run->arguments);
    given->is_cluster = !run->url && !given->memcached && is_redis_cluster(given, !unfit);
    if (given->is_cluster && unfit) {
        cli_fail_usage("--%s does not apply to Redis Cluster, where --apply alone moves the slots "
                       "while clients run, and leaves nothing to clean up. To go back, give the "
                       "rings in the other order",
                       unfit);
    }
    require(given->mode != MODE_APPLY || given->is_cluster || run->url ||
                cli_flag(run->arguments, "offline") || (run->stop && run->start),
            "--apply needs both --stop CMD and --start CMD, or else --offline");
}

static const char *find_url(char *const operands[]) {
    return hashring_is_url(operands[OLD])   ? operands[OLD]
           : hashring_is_url(operands[NEW]) ? operands[NEW]
                                            : NULL;
}

static const char *name_ring(char *const operands[], ring_side side) {
    static const char *const in_pool[] = {"the pool's old ring", "the pool's new ring"};
    return hr_equal(operands[side], find_url(operands)) ? in_pool[side]
                                                        : cli_file_name(operands[side]);
}

migration read_options(const cli_arguments *arguments) {
    static const char *const rings[] = {[RING_OLD] = "old", [RING_NEW] = "new"};
    const char *database = cli_value(arguments, "db");
    const char *max_ttl = cli_value(arguments, "max-ttl");
    migrate_options options = {
        .ring_names = {name_ring(arguments->operands, OLD), name_ring(arguments->operands, NEW)},
        .mode = read_mode(arguments),
        .assumed = (migrate_client_ring)read_choice(arguments, "assume", rings, COUNT(rings),
                                                    "old or new"),
        .rescues = read_kind(arguments, "rescue"),
        .discards = read_kind(arguments, "discard"),
        .dry_run = cli_flag(arguments, "dry-run"),
        .memcached = cli_flag(arguments, "memcached"),
        .best_effort = cli_flag(arguments, "best-effort"),
        .drops_strays = cli_flag(arguments, "drop-strays"),
        .max_ttl = max_ttl ? cli_whole_number("--max-ttl", max_ttl, 1, INT32_MAX) : 600,
        .has_database = database != NULL,
        .database = database ? cli_whole_number("--db", database, 0, INT32_MAX) : 0,
        .rate = cli_positive(arguments, "--rate", 0),
        .connect_timeout = cli_positive(arguments, "--connect-timeout", 5),
        .timeout = cli_positive(arguments, "--timeout", 30),
        .allowed_clients = cli_values(arguments, "allow-client", NULL),
        .tls = read_tls(arguments),
    };
    double hold_limit = cli_positive(arguments, "--hold-limit", 1);
    require(hold_limit <= 3600, "--hold-limit is in seconds, and at most 3600");
    migration run = {.arguments = arguments,
                     .url = find_url(arguments->operands),
                     .hold_ms = (uint32_t)ceil(hold_limit * 1000),
                     .options = options,
                     .stop = cli_command_text(arguments, "stop"),
                     .start = cli_command_text(arguments, "start"),
                     .restart_old = cli_command_text(arguments, "restart-old"),
                     .command_timeout = cli_positive(arguments, "--command-timeout", 120),
                     .json = cli_flag(arguments, "json")};
    require(!max_ttl || options.best_effort, "--max-ttl goes with --best-effort");
    check_combination(&run);
    return run;
}
