// The options, and which of them go together.
#include "migration.h"

const cli_option migrate_mode_options[] = {
    {.name = "apply", .help = "move the keys; needs --stop and --start, or --offline"},
    {.name = "stop", .value = "CMD", .help = "returns once no client of OLD can write"},
    {.name = "start", .value = "CMD", .help = "starts the clients on NEW, and returns"},
    {.name = "restart-old", .value = "CMD", .help = "run if the attempt aborts after --stop"},
    {.name = "offline", .help = "the writers are stopped already; this is verified"},
    {.name = "cleanup", .help = "after the commit, remove the old copies"},
    {.name = "status", .help = "say where the migration stands"},
    {.name = "abort", .help = "before the commit, remove the copies made so far"},
    {0},
};

const cli_option migrate_options[] = {
    {.name = "memcached", .help = "the servers are memcached, not Redis"},
    {.name = "best-effort", .help = "memcached, live: accept that a deleted key may return"},
    {.name = "max-ttl",
     .value = "SECS",
     .help = "with --best-effort, the longest a copy lives (default 600)"},
    {.name = "db", .value = "N", .help = "Redis database (default: the rings' redis_db, or 0)"},
    {.name = "rate", .value = "KEYS", .help = "the most keys to copy or remove per second"},
    {.name = "drop-strays", .help = "delete keys that are not where the ring in use puts them"},
    {.name = "allow-client",
     .value = "PATTERN",
     .help = "a client that may stay connected, by address or name",
     .repeats = true},
    {.name = "auth-file", .value = "FILE", .help = "a password; or a user, newline, password"},
    {.name = "connect-timeout", .value = "SECS", .help = "for a connection (default 5)"},
    {.name = "timeout", .value = "SECS", .help = "for a server's reply (default 30)"},
    {.name = "command-timeout", .value = "SECS", .help = "for each CMD (default 120)"},
    {.name = "quiet-time",
     .value = "SECS",
     .help = "how long to watch for writers after --stop (default 0.2)"},
    {.name = "watch-time",
     .value = "SECS",
     .help = "the same at other steps, with no outage (default 1)"},
    CLI_JSON_OPTION,
    {0},
};

static run_mode read_mode(const cli_arguments *arguments) {
    static const char *const names[] = {
        [APPLY] = "apply", [CLEANUP] = "cleanup", [STATUS] = "status", [ABORT] = "abort"};
    run_mode mode = CHECK;
    for (run_mode each = APPLY; each <= ABORT; each++) {
        if (cli_flag(arguments, names[each])) {
            if (mode != CHECK) {
                cli_fail_usage("--%s and --%s are separate runs", names[mode], names[each]);
            }
            mode = each;
        }
    }
    return mode;
}

static double read_positive(const cli_arguments *arguments, const char *option, double otherwise) {
    const char *text = cli_value(arguments, option + strlen("--"));
    double number = text ? cli_decimal(option, text) : otherwise;
    if (text && (number < 0.001 || number > 1e9)) {
        cli_fail_usage("%s is \"%s\"; it must be from 0.001 to 1000000000", option, text);
    }
    return number;
}

static const char *read_command(const cli_arguments *arguments, const char *name) {
    const char *command = cli_value(arguments, name);
    if (command && !command[strspn(command, " \t\n")]) { // an unset shell variable, most likely
        cli_fail_usage("the --%s command is empty", name);
    }
    return command;
}

static const char **read_allowed_clients(const cli_arguments *arguments) {
    const char **patterns = cli_keep(arguments->given_count + 1, sizeof *patterns);
    for (size_t i = 0, count = 0; i < arguments->given_count; i++) {
        if (strcmp(arguments->given[i].name, "allow-client") == 0) {
            patterns[count++] = arguments->given[i].value;
        }
    }
    return patterns;
}

static void require(bool holds, const char *rule) {
    if (!holds) {
        cli_fail_usage("%s", rule);
    }
}

static void check_combination(const settings *given) {
    bool has_command = given->stop || given->start || given->restart_old;
    bool applies = given->mode == APPLY;
    require(applies || !(has_command || given->offline),
            "--stop, --start, --restart-old and --offline go with --apply");
    require(!(given->offline && has_command), "--offline runs no commands");
    require(!applies || given->offline || (given->stop && given->start),
            "--apply needs both --stop CMD and --start CMD, or else --offline");
    require(!given->best_effort || (given->memcached && !given->offline),
            "--best-effort is for --memcached without --offline; the rest is exact");
    require(!(given->memcached && has_command) || given->best_effort,
            "memcached does not report changes, so in a live move a key that is deleted during "
            "the copy may return; add --best-effort to accept that, or use --offline");
    require(!(given->memcached && given->database_given), "memcached has no --db");
    require(!given->drop_strays || (given->mode != STATUS && given->mode != ABORT),
            "--drop-strays does not go with --status or --abort");
}

settings read_settings(const cli_arguments *arguments) {
    const char *database = cli_value(arguments, "db");
    const char *max_ttl = cli_value(arguments, "max-ttl");
    settings given = {
        .mode = read_mode(arguments),
        .paths = {arguments->operands[OLD], arguments->operands[NEW]},
        .stop = read_command(arguments, "stop"),
        .start = read_command(arguments, "start"),
        .restart_old = read_command(arguments, "restart-old"),
        .offline = cli_flag(arguments, "offline"),
        .memcached = cli_flag(arguments, "memcached"),
        .best_effort = cli_flag(arguments, "best-effort"),
        .drop_strays = cli_flag(arguments, "drop-strays"),
        .json = cli_flag(arguments, "json"),
        .database_given = database != NULL,
        .database = database ? cli_whole_number("--db", database, 0, INT32_MAX) : 0,
        .max_ttl = max_ttl ? cli_whole_number("--max-ttl", max_ttl, 1, INT32_MAX) : 600,
        .rate = read_positive(arguments, "--rate", 0),
        .connect_timeout = read_positive(arguments, "--connect-timeout", 5),
        .timeout = read_positive(arguments, "--timeout", 30),
        .command_timeout = read_positive(arguments, "--command-timeout", 120),
        .quiet_time = read_positive(arguments, "--quiet-time", 0.2),
        .watch_time = read_positive(arguments, "--watch-time", 1),
        .allowed_clients = read_allowed_clients(arguments),
        .auth_file = cli_value(arguments, "auth-file"),
    };
    require(!max_ttl || given.best_effort, "--max-ttl goes with --best-effort");
    check_combination(&given);
    return given;
}
