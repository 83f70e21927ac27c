#include "tokens.h"

#include "base/error.h"
#include "editing.h"
#include "output.h"

const cli_option cli_token_options[] = {
    {.name = "num-tokens",
     .value = "N",
     .help = "cassandra: choose N tokens for each node, and print its initial_token"},
    {0},
};

void cli_ask_for_tokens(const cli_arguments *arguments, const char *scheme, hashring_node *nodes,
                        size_t count) {
    const char *text = cli_value(arguments, "num-tokens");
    if (text && cli_flag(arguments, "tokens")) {
        cli_fail_usage("give --tokens or --num-tokens, not both");
    }
    const hashring_scheme *about = hashring_find_scheme(scheme);
    bool takes_tokens = about && hashring_scheme_takes(about, "num_tokens");
    if (text && about && !takes_tokens) {
        cli_fail("--num-tokens does not apply to the %s scheme", about->name);
    }
    uint32_t wanted = text ? cli_whole_number("--num-tokens", text, 1, HASHRING_MAX_NUM_TOKENS) : 0;
    for (hashring_node *node = nodes; takes_tokens && node < nodes + count; node++) {
        if (!node->token_count && !wanted) {
            cli_fail("node \"%s\" needs tokens: choose them with --num-tokens N, or list them with "
                     "--tokens. For a running cluster, use `hashring import cassandra`",
                     node->name);
        }
        node->num_tokens = node->token_count ? 0 : wanted;
    }
}

// For the caller to free.
static char *initial_token(const hashring_node *node) {
    hr_text line = {0};
    for (size_t i = 0; i < node->token_count; i++) {
        hr_text_printf(&line, "%s%s", i ? "," : "", node->tokens[i]);
    }
    hashring_error error;
    char *text = hr_text_finish(&line, &error);
    cli_require(text, &error);
    return text;
}

static bool has_random_partitioner(const hashring *ring) {
    return hr_equal(hashring_get_config(ring)->hash, "md5");
}

static const char *partitioner_of(const hashring *ring) {
    return has_random_partitioner(ring) ? "org.apache.cassandra.dht.RandomPartitioner"
                                        : "org.apache.cassandra.dht.Murmur3Partitioner";
}

// Quoted, since some characters of a name would end a YAML comment.
static void print_name(FILE *out, const char *label, const char *name) {
    if (name) {
        fputs(label, out);
        hr_print_quoted(out, (hashring_key){name, strlen(name)});
    }
}

static void print_yaml(FILE *out, const hashring *ring, size_t first) {
    for (size_t i = first; i < hashring_node_count(ring); i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        char *tokens = initial_token(node);
        print_name(out, i > first ? "\n# cassandra.yaml of " : "# cassandra.yaml of ", node->name);
        print_name(out, ", which must join datacenter ", node->datacenter);
        print_name(out, node->datacenter ? " in rack " : ", which must join in rack ", node->zone);
        fputc('\n', out);
        if (has_random_partitioner(ring)) {
            fprintf(out, "partitioner: %s\n", partitioner_of(ring));
        }
        fprintf(out, "num_tokens: %zu\ninitial_token: %s\n", node->token_count, tokens);
        free(tokens);
    }
}

static void print_json(const hashring *ring, const hashring_stats *stats, size_t first) {
    json_t *nodes = cli_json("[]");
    for (size_t i = first; i < stats->node_count; i++) {
        const hashring_node *node = stats->nodes[i].node;
        char *tokens = initial_token(node);
        cli_json_append(nodes, cli_json("{ss ss? ss? sI ss}", "name", node->name, "datacenter",
                                        node->datacenter, "rack", node->zone, "num_tokens",
                                        (json_int_t)node->token_count, "initial_token", tokens));
        free(tokens);
    }
    cli_json_print(cli_json("{ss sf so}", "partitioner", partitioner_of(ring), "peak_to_mean",
                            stats->peak_to_mean, "nodes", nodes));
}

// A mistyped rack would otherwise pass for a new one, and get tokens that do not suit the real one.
static void warn_of_new_racks(const hashring_stats *stats, size_t first) {
    for (size_t i = 0; i < stats->zone_count; i++) {
        const hashring_zone_stats *rack = &stats->zones[i];
        bool has_datacenter = false;
        bool has_rack = false;
        for (size_t old = 0; old < first && !has_rack; old++) {
            const hashring_node *node = stats->nodes[old].node;
            if (hr_equal(node->datacenter, rack->datacenter)) {
                has_datacenter = true;
                has_rack = hr_equal(node->zone, rack->zone);
            }
        }
        if (has_datacenter && !has_rack && rack->zone) {
            hr_warn(&(hr_warner){cli_warn, NULL}, "rack \"%s\" is new to datacenter \"%s\"",
                    rack->zone, rack->datacenter);
        }
    }
}

// What the tokens cannot make up for, or were not chosen for.
static void warn_of_result(const cli_arguments *arguments, const hashring_stats *stats,
                           size_t first) {
    const double noticeable = 1.25;
    hr_name_list heavy = {0};
    hr_name_list light = {0};
    for (size_t i = first; i < stats->node_count; i++) {
        const hashring_node_stats *each = &stats->nodes[i];
        if (each->share > noticeable * each->fair_share) {
            hr_list_name(&heavy, each->node->name);
        } else if (noticeable * each->share < each->fair_share) {
            hr_list_name(&light, each->node->name);
        }
    }
    const hr_warner warner = {cli_warn, NULL};
    if (heavy.count) {
        hr_warn(&warner,
                "new nodes that get well over a fair share, as in a rack with too few nodes: %s",
                heavy.text);
    }
    if (light.count) {
        hr_warn(&warner,
                "new nodes that get well under a fair share, as in a rack with too many nodes, or "
                "with far fewer tokens than the old ones: %s",
                light.text);
    }
    if (arguments->command == &cli_new && !cli_flag(arguments, "replicas")) {
        hr_warn(&warner, "the tokens are chosen for one copy of each key; give the keyspace's "
                         "replication, such as --replicas dc1=3");
    } else if (stats->zone_count > 1 && !stats->datacenter_count) {
        hr_warn(&warner, "the tokens are chosen for SimpleStrategy, which ignores datacenters and "
                         "racks; NetworkTopologyStrategy is written as --replicas dc1=3");
    }
}

int cli_write_ring_and_tokens(const cli_arguments *arguments, hashring *ring, size_t first_added) {
    if (!cli_flag(arguments, "num-tokens")) {
        return cli_write_ring(arguments, ring);
    }
    hashring_error error;
    hashring *kept = hashring_clone(ring, &error);
    cli_require(kept, &error);
    hashring_stats *stats = hashring_stats_new(kept, NULL, &error);
    cli_require(stats, &error);
    // Tokens that are in no saved ring must not be used, so the ring is written first.
    int status = cli_write_ring(arguments, ring);
    cli_flush();
    if (cli_flag(arguments, "json") && cli_output_path(arguments)) {
        print_json(kept, stats, first_added);
    } else {
        print_yaml(cli_output_path(arguments) ? stdout : stderr, kept, first_added);
    }
    cli_flush();
    if (stats->datacenter_count) {
        warn_of_new_racks(stats, first_added);
    }
    warn_of_result(arguments, stats, first_added);
    hashring_stats_free(stats);
    hashring_free(kept);
    return status;
}
