#include "command.h"
#include "migrate/gate.h"

#include <sys/resource.h>

// Each server takes two sockets and a few temporary files.
static void allow_descriptors(size_t server_count) {
    rlim_t wanted = 64 + 16 * (rlim_t)server_count;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int run_command(const cli_arguments *arguments) {
    migration run = read_options(arguments);
    migrate_callbacks callbacks = reporting_callbacks(&run);
    callbacks.is_cancelled = cli_is_interrupted;
    callbacks.stop = run.stop ? run_stop_command : NULL;
    callbacks.start = run.start ? run_start_command : NULL;
    callbacks.restart_old = run.restart_old ? run_restart_command : NULL;
    migrate_gate gate = {.hold_ms = run.hold_ms};
    run.options.gate = run.url ? &gate : NULL;
    migrate_result result = {.outcome = read_credentials(&run) ? read_rings(&run, callbacks.warning)
                                                               : OUTCOME_FAILED};
    if (result.outcome == OUTCOME_OK) {
        allow_descriptors(hashring_node_count(run.rings[OLD]) +
                          hashring_node_count(run.rings[NEW]));
        cli_catch_signals();
        choose_procedure(&run);
        result = run.options.is_cluster ? migrate_cluster(&run.options, &callbacks)
                                        : migrate(&run.options, &callbacks);
    }
    int status = conclude(&run, &result);
    json_decref(run.document);
    hashring_free(run.rings[OLD]);
    hashring_free(run.rings[NEW]);
    hr_pool_close(&gate.etcd);
    return status;
}

static void print_more_help(void) {
    fputs("\nConnections:\n"
          "  A node's address, or else its name, is host:port, [IPv6]:port or a socket's path.\n"
          "  The user and password come from HASHRING_USER and HASHRING_PASSWORD, or from\n"
          "  --auth-file and --node-auth.\n"
          "\nExit status:\n"
          "  0  done\n"
          "  1  failed before changing anything, as when a server cannot be reached\n"
          "  2  bad usage\n"
          "  3  refused by a check; nothing was changed\n"
          "  4  aborted safely. If --stop ran, start the clients on OLD\n"
          "  5  needs attention: values were kept, a cluster's slot is left open, or something\n"
          "     failed at or after the commit\n",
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
        "data, and forecasts what moves, the outage, and the clients that would block it.\n"
        "\n"
        "--apply copies while the application runs, runs --stop, syncs the rest, commits and runs\n"
        "--start. Clients must use OLD until the commit, and NEW after it. It does not commit\n"
        "while other clients are connected: allow the harmless ones, as in --allow-client\n"
        "'10.0.0.9:*'. --cleanup then deletes the old copies, once the new ones are as durable.\n"
        "\n"
        "If the clients follow a pool in etcd, give its URL as OLD. --apply then stops nobody:\n"
        "requests for the moving keys wait for a moment, and the commit publishes NEW.\n"
        "\n"
        "On Redis Cluster, import OLD from CLUSTER NODES. --apply alone then moves the slots "
        "while\n"
        "clients run, and carries on through a failover. It takes --rate, --json and the options\n"
        "for connections, and there is no cleanup.\n"
        "\n"
        "A value is deleted only with proof that it is a copy. Any other is kept and listed.\n"
        "Any run can be killed and run again. If the service is down after a kill, start the ring\n"
        "that --status names.\n",
    .examples = "  hashring migrate old.yaml new.yaml\n"
                "  hashring migrate old.yaml new.yaml --apply \\\n"
                "      --stop 'systemctl stop proxy-old' --start 'systemctl start proxy-new'\n"
                "  hashring migrate etcd://10.0.0.1:2379/sessions new.yaml --apply\n"
                "  hashring migrate cluster.yaml larger.yaml --apply --rate 50000\n"
                "  hashring migrate old.yaml new.yaml --cleanup --tls --cacert ca.pem\n"
                "  hashring migrate old.yaml new.yaml --memcached --apply --offline\n",
    .options = {migrate_modes, migrate_settings, migrate_connections},
    .more_help = print_more_help,
    .run = run_command,
};
