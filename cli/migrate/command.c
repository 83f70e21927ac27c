#include "protocol.h"

static void show_status(migration *run) {
    if ((run->phase != UNMARKED || survey(run)) && !run->settings.json) {
        print_status(run);
    }
    if (run->phase == COMMITTED) {
        expect_destinations_intact(run);
    }
}

static void check(migration *run) {
    if (run->phase == COMMITTED) {
        show_status(run);
    } else if (run_checks(run) && !run->settings.best_effort) {
        announce_clients(run);
    }
}

static void carry_out(migration *run) {
    static void (*const modes[])(migration *) = {[CHECK] = check,
                                                 [APPLY] = apply,
                                                 [CLEANUP] = clean_up,
                                                 [STATUS] = show_status,
                                                 [ABORT] = abort_migration};
    if (!read_credentials(run) || !load_rings(run)) {
        return;
    }
    gather_servers(run);
    if (read_markers(run)) {
        modes[run->settings.mode](run);
    }
}

static int run_command(const cli_arguments *arguments) {
    migration run = {.settings = read_settings(arguments),
                     .notes = PTHREAD_MUTEX_INITIALIZER,
                     .problems = cli_json("[]"),
                     .warnings = cli_json("[]"),
                     .began = cli_now()};
    run.protocol = run.settings.memcached ? &memcached_protocol : &redis_protocol;
    catch_signals();
    carry_out(&run);
    release_servers(&run);
    int status = conclude(&run);
    json_decref(run.problems);
    json_decref(run.warnings);
    hashring_free(run.rings[OLD]);
    hashring_free(run.rings[NEW]);
    return status;
}

static void print_more_help(void) {
    fputs("\nConnections:\n"
          "  A node's address, or else its name, is host:port, [IPv6]:port or a socket's path.\n"
          "  The user and password come from HASHRING_USER and HASHRING_PASSWORD, or from\n"
          "  --auth-file. There is no TLS yet: keys and passwords travel in the clear.\n"
          "\nExit status:\n"
          "  0  done\n"
          "  1  failed before changing anything, as when a server cannot be reached\n"
          "  2  bad usage\n"
          "  3  refused by a check; nothing was changed\n"
          "  4  aborted safely: OLD holds the truth. If --stop ran, start the clients on OLD\n"
          "  5  needs attention: a failure at or after the commit, or of --restart-old\n",
          stdout);
}

const cli_command cli_migrate = {
    .name = "migrate",
    .summary = "move the keys on Redis or memcached servers from one ring to another",
    .operands = "OLD NEW",
    .least_operands = 2,
    .most_operands = 2,
    .details =
        "With no options it changes nothing: it runs the checks, says whether OLD matches the\n"
        "data, and forecasts what moves. It needs standalone servers and one copy of each key.\n"
        "\n"
        "--apply copies while the application runs, tracks changes, runs --stop, syncs the rest,\n"
        "commits and runs --start. OLD holds the truth until the commit, and NEW after it. It\n"
        "does not commit while anybody writes, or while other clients are connected: allow the\n"
        "harmless ones, as in --allow-client '10.0.0.9:*'. The old copies stay until --cleanup.\n"
        "\n"
        "Any run can be killed and run again. If the service is down after a kill, start the ring\n"
        "that --status names.\n",
    .examples = "  hashring migrate old.yaml new.yaml\n"
                "  hashring migrate old.yaml new.yaml --apply \\\n"
                "      --stop 'systemctl stop proxy-old' --start 'systemctl start proxy-new'\n"
                "  hashring migrate old.yaml new.yaml --cleanup\n"
                "  hashring migrate old.yaml new.yaml --memcached --apply --offline\n",
    .options = {migrate_mode_options, migrate_options},
    .more_help = print_more_help,
    .run = run_command,
};
