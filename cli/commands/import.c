#include "editing.h"
#include "keys.h"

static const cli_option options[] = {
    {.name = "pool",
     .value = "NAME",
     .help = "which pool, upstream or cluster, if the file has several"},
    {.name = "replicas",
     .value = "N",
     .help = "cassandra: the keyspace's replication, as 3 or dc1=3,dc2=2"},
    {.name = "weights-from",
     .value = "RING",
     .help = "redis-cluster: copy the nodes' weights from an earlier ring"},
    {.name = "ignore",
     .value = "WORD",
     .help = "a setting that you know not to affect placement; may be repeated",
     .repeats = true},
    {0},
};

static int run(const cli_arguments *arguments) {
    hashring_config replication = {0};
    if (cli_flag(arguments, "replicas")) {
        cli_read_replicas(cli_value(arguments, "replicas"), &replication);
    }
    const char *earlier_path = cli_value(arguments, "weights-from");
    if (earlier_path) {
        cli_protect_input(earlier_path, cli_output_path(arguments));
    }
    hashring *earlier = earlier_path ? cli_read_ring(earlier_path, NULL) : NULL;
    hashring_read_options how = {.format = arguments->operands[0],
                                 .pool = cli_value(arguments, "pool"),
                                 .replicas = replication.replicas,
                                 .datacenters = replication.datacenters,
                                 .datacenter_count = replication.datacenter_count,
                                 .weights_from = earlier};
    how.ignore = cli_values(arguments, "ignore", &how.ignore_count);
    hashring *ring = cli_read_input_ring(arguments, &how);
    hashring_free(earlier);
    const char *expression = cli_key_expression(ring);
    if (expression) {
        fprintf(stderr, "%s hashes ", how.format);
        hr_print_quoted(stderr, (hashring_key){expression, strlen(expression)});
        fputs(", so look up the value that this has for a request\n", stderr);
    }
    return cli_write_ring(arguments, ring);
}

const cli_command cli_import = {
    .name = "import",
    .summary = "make a ring file from a server's own configuration",
    .operands = "FORMAT FILE",
    .least_operands = 2,
    .most_operands = 2,
    .details =
        "Prints a ring file that places every key as the server does. FORMAT is one of:\n"
        "  twemproxy      nutcracker.yml\n"
        "  ketama         ketama.servers\n"
        "  nginx          nginx.conf, a file that it includes, or the output of nginx -T\n"
        "  haproxy        haproxy.cfg\n"
        "  envoy          a v3 bootstrap file, clusters, or the admin's config_dump?include_eds\n"
        "  cassandra      the output of nodetool ring\n"
        "  redis-cluster  the output of CLUSTER NODES, or nodes.conf\n"
        "FILE may also be a paste with prompts or code fences, or a Kubernetes manifest.\n",
    .examples = "  hashring import twemproxy nutcracker.yml --pool sessions -o ring.yaml\n"
                "  nodetool ring | hashring import cassandra - --replicas dc1=3,dc2=2\n"
                "  kubectl get configmap proxy -o yaml | hashring import nginx -\n"
                "  redis-cli cluster nodes | hashring import redis-cluster -\n",
    .options = {options, cli_output_options},
    .run = run,
};
