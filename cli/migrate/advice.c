// The line after "Next:", which always ends in a command when there is one to run.
#include "command.h"

#include <ctype.h>

static void print_argument(FILE *out, const char *text) {
    bool is_plain = *text;
    for (const char *at = text; *at; at++) {
        is_plain = is_plain && (isalnum((unsigned char)*at) || strchr("_-./:,+=", *at));
    }
    fputs(is_plain ? " " : " '", out);
    for (; *text; text++) {
        fprintf(out, *text == '\'' ? "'\\%c'" : "%c", *text);
    }
    fputs(is_plain ? "" : "'", out);
}

// `mode` stands in for the options that say what to do. With NULL, it is the same command again.
static void print_command(FILE *out, const migration *run, const char *mode) {
    const cli_arguments *arguments = run->arguments;
    fputs("hashring migrate", out);
    // To change a pool its URL goes first, and the new ring is a file.
    bool lacks_file = run->url && hr_equal(run->url, arguments->operands[NEW]) && mode &&
                      (strstr(mode, "--apply") || strstr(mode, "--abort"));
    print_argument(out, lacks_file ? run->url : arguments->operands[OLD]);
    print_argument(out, lacks_file && strstr(mode, "--apply") ? "NEW" : arguments->operands[NEW]);
    for (const hashring_option *given = arguments->given;
         given < arguments->given + arguments->given_count; given++) {
        const cli_option *setting = find_option(migrate_settings, given->name);
        const cli_option *connection = find_option(migrate_connections, given->name);
        const cli_option *option = setting      ? setting
                                   : connection ? connection
                                                : find_option(migrate_modes, given->name);
        bool names_servers =
            connection || strcmp(given->name, "memcached") == 0 || strcmp(given->name, "db") == 0;
        if (mode && !names_servers && !(setting && strstr(mode, "--apply"))) {
            continue;
        }
        fprintf(out, " --%s", given->name);
        if (option->value) {
            bool is_secret = strcmp(option->value, "CMD") == 0 ||
                             (run->hides_files && strstr(given->name, "auth"));
            print_argument(out, is_secret ? option->value : given->value);
        }
    }
    if (mode) {
        fprintf(out, " %s", mode);
    }
}

// Prints the text, with <old> and <new> for the ring files, <url> for the pool, <again> for this
// command, and <MODE> for this command in another mode.
static void advise(FILE *out, const migration *run, const char *text) {
    for (const char *mark; (mark = strchr(text, '<')); text = strchr(mark, '>') + 1) {
        char word[96];
        snprintf(word, sizeof word, "%.*s", (int)strcspn(mark + 1, ">"), mark + 1);
        fprintf(out, "%.*s", (int)(mark - text), text);
        if (strcmp(word, "old") == 0 || strcmp(word, "new") == 0) {
            fputs(run->options.ring_names[strcmp(word, "old") == 0 ? OLD : NEW], out);
        } else if (strcmp(word, "url") == 0) {
            fputs(run->url, out);
        } else {
            print_command(out, run, strcmp(word, "again") == 0 ? NULL : word);
        }
    }
    fputs(text, out);
}

// What to do before the same command is run again, or NULL.
static const char *fix_for(const migration *run, migrate_cause cause) {
    switch (cause) {
    case CAUSE_ETCD:
        return "see that etcd answers, and has the pool";
    case CAUSE_LAGGING:
        return "get those clients going or, if one is dead, remove it with `hashring fleet <url> "
               "--forget NAME`";
    case CAUSE_HOLD_LIMIT:
        return "see what slows the clients or the last sync, or raise --hold-limit";
    case CAUSE_POOL_CHANGED:
        return "see with `hashring fleet <url>` that the new ring is still wanted, and has the "
               "same addresses";
    case CAUSE_OUTDATED_RING:
        return "make <new> again from <url>";
    case CAUSE_OTHER_CHANGE:
        return "finish that change, or take it back with `hashring migrate <url> <url> --abort` if "
               "it is a migration, and `hashring fleet <url> --undo` if not";
    case CAUSE_UNHEALTHY:
        return "wait for any failover, until `redis-cli --cluster check` finds the cluster whole";
    case CAUSE_NOT_JOINED:
        return "make that node an empty primary of the cluster, or correct its address in <new>";
    case CAUSE_OTHER_LAYOUT:
        return "import the cluster again as <old>, and make <new> from that";
    case CAUSE_OTHER_MOVE:
        return "finish that move with its own rings, or close the slot with `redis-cli --cluster "
               "fix` and import the cluster again";
    case CAUSE_MIGRATE_FAILED:
        return "see that the nodes reach each other's client ports or, for a large key, raise "
               "cluster-node-timeout and --timeout";
    case CAUSE_UNREACHABLE:
        if (run->options.is_cluster) {
            return "bring the node back, or wait until a replica has taken over";
        }
        return run->url
                   ? "bring the server back or, after a failover, give its node the new "
                     "primary's address in your ring files and, with `hashring publish`, in "
                     "the pool"
                   : "bring the server back or, after a failover, give its node the new primary's "
                     "address in both ring files";
    case CAUSE_TIMEOUT:
        return "see why the server is slow, or raise --timeout";
    case CAUSE_PROTOCOL:
        return "see that --tls, --cert and --memcached match what the server expects";
    case CAUSE_CERTIFICATE:
        return "name the servers' authority with --cacert, and the name in their certificates with "
               "--sni";
    case CAUSE_CREDENTIALS:
        return "set HASHRING_PASSWORD and HASHRING_USER, or give --auth-file or --node-auth";
    case CAUSE_DATABASE:
        if (run->options.is_cluster) {
            return "empty that database, since slots move with the keys of database 0 alone";
        }
        return "see which database the clients use, and give it as --db or as redis_db in both "
               "ring files";
    case CAUSE_CLIENTS:
        return run->url ? "the pool has no followers, so have those clients follow it, stop them, "
                          "or name any that never write these keys with --allow-client"
                        : "see that the listed clients are stopped for the commit, or name any "
                          "that never write these keys with --allow-client";
    case CAUSE_NOT_DURABLE:
        return "give that server working replicas and a working disk";
    default:
        return NULL;
    }
}

#define COMPARE_RINGS                                                                              \
    "compare both rings with the clients' configuration: hash, tag, names, weights and order. "
#define IF_UNNEEDED "Only if they use <old>, and no client needs those keys, delete them: "

static const char *after_memcached_strays(const migrate_options *given,
                                          const migrate_result *result) {
    if (result->client_ring == RING_OLD) {
        return COMPARE_RINGS IF_UNNEEDED "<again> --drop-strays";
    }
    bool can_add_option =
        !given->drops_strays && given->mode != MODE_STATUS && given->mode != MODE_CLEANUP;
    return can_add_option ? COMPARE_RINGS "If they use <new>: <--assume new>. " IF_UNNEEDED
                                          "<again> --drop-strays"
                          : COMPARE_RINGS "If they use <new>: <--assume new>. " IF_UNNEEDED
                                          "<--assume old --drop-strays>";
}

// With a URL nobody stops or starts the clients, and the pool says which ring they use.
static const char *advice_for_pool(const migration *run, const migrate_result *result) {
    const bool *causes = run->causes;
    if (causes[CAUSE_ETCD_BEHIND]) {
        return "bring the pool up to its clients with `hashring fleet <url> --repair`, and run: "
               "<again>. If it stays behind, and a marker says committed or clients have used "
               "<new>, publish that with --cache. Only if neither is so: <--assume old>";
    }
    if (causes[CAUSE_BYPASSED]) {
        return "to stay on <new>, with the old copies kept: <--assume new>";
    }
    if (causes[CAUSE_SWAPPED] || causes[CAUSE_OTHER_MIGRATION]) {
        return "check each node's address, or first end the pool's last migration with --cleanup "
               "or --abort, as this shows: hashring migrate <url> <url> --status";
    }
    if (causes[CAUSE_SUPERSEDED] || causes[CAUSE_STRAYS] || causes[CAUSE_OMITTED_SERVER]) {
        return "see that every client follows the pool, and that <old> is the ring that placed "
               "the data. If so, this destroys no value: <--assume old>";
    }
    if (causes[CAUSE_NO_RECEIPT]) {
        return "unless you have done so, refill that server from the old copies, which can bring "
               "back keys deleted since the commit: <--rescue old>. Then run: <--cleanup>";
    }
    if (causes[CAUSE_FENCED]) {
        return "another run has taken over; follow it with: <--status>";
    }
    return result->client_ring == RING_IN_DOUBT && causes[CAUSE_ETCD]
               ? "once etcd answers, this finds out and goes on from there: <again>"
               : NULL;
}

// For problems that running the command again would not mend.
static const char *advice_for_problem(const migration *run, const migrate_result *result) {
    const bool *causes = run->causes;
    bool is_open = result->client_ring != RING_OLD && result->client_ring != RING_NEW;
    if (causes[CAUSE_V1_MARKER]) {
        return "finish that migration with hashring 0.1.0. Or, if no marker says committed and the "
               "clients use <old>: <--assume old>. If they use <new>: <--assume new>";
    }
    if (causes[CAUSE_NEEDS_POOL]) {
        return "run this again with that pool's URL, etcd://HOST:PORT/POOL, as the old ring";
    }
    if (run->url) {
        return advice_for_pool(run, result);
    }
    if (causes[CAUSE_SWAPPED]) {
        return "give the rings in the other order. Going back is a new migration, which can begin "
               "after that one's --cleanup or --abort";
    }
    if (causes[CAUSE_OTHER_MIGRATION]) {
        return "check each node's address, or end that migration with --cleanup or --abort and its "
               "own ring files. If those are lost, and the clients use <old>: <--assume old>";
    }
    if (causes[CAUSE_SUPERSEDED]) {
        return "import the clients' present configuration, and give that as the old ring. If they "
               "do use <old>, having changed rings without a migration: <--assume old>";
    }
    if (causes[CAUSE_STRAYS] && run->options.memcached) {
        return after_memcached_strays(&run->options, result);
    }
    if (causes[CAUSE_STRAYS]) {
        return COMPARE_RINGS
            "If the clients use <old>: <--assume old>. If they use <new>: <--assume "
            "new>. Neither destroys a value";
    }
    if (causes[CAUSE_OMITTED_SERVER]) {
        return "compare <old> with the clients' configuration, and add the missing server. If one "
               "was dropped with its keys on purpose: <--assume old>";
    }
    if (causes[CAUSE_NO_RECEIPT] && result->commit_is_unfinished) {
        return "no run has started the clients on <new>. Unless you did, start them on <old>, and "
               "go back: <--assume old>";
    }
    if (causes[CAUSE_NO_RECEIPT]) {
        return "unless you have done so, refill that server from the old copies, which can bring "
               "back keys deleted since the commit: <--rescue old>. Then start the clients on "
               "<new> if they are stopped, and run: <--cleanup>";
    }
    if (is_open && result->outcome == OUTCOME_NEEDS_ATTENTION) {
        return "leave the clients as they are until every server answers. Then use the ring that "
               "this names: <--status>";
    }
    if (causes[CAUSE_FENCED]) {
        return result->left_stopped && result->client_ring == RING_OLD
                   ? "start the clients on <old>. Another run has taken over; follow it with: "
                     "<--status>"
                   : "another run has taken over; follow it with: <--status>";
    }
    return NULL;
}

static void advise_retry(FILE *out, const migration *run, const migrate_result *result) {
    bool applies = run->options.mode == MODE_APPLY;
    if (result->left_stopped && result->client_ring == RING_OLD) {
        advise(out, run, "start the clients on <old>, never on <new>. Then ");
    }
    bool has_fix = false;
    for (migrate_cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (run->causes[cause] && fix_for(run, cause)) {
            fputs(has_fix ? "; " : "", out);
            advise(out, run, fix_for(run, cause));
            has_fix = true;
        }
    }
    fputs(has_fix ? "" : "fix the cause", out);
    if (applies && result->phase == COMMITTED && !result->left_stopped &&
        !result->commit_is_unfinished) {
        advise(out, run, ", and run: <--cleanup>");
    } else if (applies && result->phase == COMMITTED) {
        advise(out, run,
               ". Never start the clients on <old>. This copies nothing, and starts them on <new>: "
               "<again>");
    } else if (applies && result->phase == COPYING && !run->options.is_cluster) {
        advise(out, run, ", and run: <again>. To give up instead: <--abort>");
    } else {
        advise(out, run, ", and run: <again>");
    }
}

static const char *after_kept(const migration *run, const migrate_result *result) {
    migrate_kind rescued = run->options.rescues;
    if (result->client_ring == RING_NEW && result->phase == UNMARKED &&
        (result->kept[KIND_OLD] || result->kept[KIND_LATE])) {
        return "the markers are gone, as by eviction. To delete the kept values that equal their "
               "owners': <--cleanup --assume new>";
    }
    if (rescued == KIND_OLD && result->kept[KIND_OLD]) {
        return "the owners hold other values for those keys, and either may be the newer. Merge "
               "them by hand, and only then delete these: <--cleanup --discard old>";
    }
    if (result->kept[KIND_OLD] && result->client_ring == RING_NEW) {
        return "copy them to owners that lack the key, which can bring back deleted keys: "
               "<--cleanup --rescue old>";
    }
    if (rescued == KIND_LATE && result->kept[KIND_LATE] && result->client_ring == RING_NEW) {
        return "the owners hold other values for those keys. Merge them by hand, and only then "
               "delete these: <--cleanup --discard late>";
    }
    if (result->kept[KIND_LATE] && result->client_ring == RING_NEW) {
        return "stop any client that still uses <old>, and look at those values. To copy them to "
               "owners that lack the key, which can bring back deleted keys: <--cleanup --rescue "
               "late>. To delete them: <--cleanup "
               "--discard late>";
    }
    bool is_final = run->options.mode == MODE_CLEANUP || run->options.mode == MODE_ABORT ||
                    result->phase == DONE;
    return !is_final ? NULL
           : result->kept[KIND_EARLY]
               ? "look at those values. To copy them to owners that lack the key: <--rescue "
                 "early>. To delete them: <--discard early>"
           : result->kept[KIND_LATE] ? "look at those values. To delete them: <--discard late>"
           : result->kept[KIND_OLD]  ? "look at those values. To delete them: <--discard old>"
                                     : NULL;
}

static const char *next_phase(const migration *run, const migrate_result *result) {
    const migrate_options *given = &run->options;
    bool applies_live = given->mode == MODE_APPLY && run->start;
    if (result->commit_is_unfinished) {
        return "finish the commit, which also starts the clients: <--apply --stop CMD --start CMD>";
    }
    if (result->phase == COMMITTED) {
        return applies_live || run->url || given->dry_run
                   ? "<--cleanup>"
                   : "see that the clients run on <new>, then: <--cleanup>";
    }
    if (result->client_ring == RING_NEW) {
        bool has_more = given->mode == MODE_CLEANUP ? given->dry_run && run->removable
                                                    : run->strays || given->rescues;
        return has_more ? "<--cleanup>" : "nothing; the migration is complete";
    }
    if (given->mode == MODE_ABORT || (result->phase == DONE && given->mode != MODE_FORECAST)) {
        return "nothing; the migration was given up";
    }
    if (run->url) {
        return result->phase == COPYING
                   ? "unless a run is under way: <--apply>. To give up instead: <--abort>"
                   : "<--apply>";
    }
    if (result->phase == COPYING) {
        return given->memcached && !given->best_effort
                   ? "unless a run is under way, stop the clients, then: <--apply --offline>. To "
                     "give up instead: <--abort>"
                   : "unless a run is under way, see that the clients run on <old>, then: <--apply "
                     "--stop CMD --start CMD>. To give up instead: <--abort>";
    }
    return given->memcached && !given->best_effort ? "stop the clients, then: <--apply --offline>"
                                                   : "<--apply --stop CMD --start CMD>";
}

static const char *next_for_cluster(const migration *run, const migrate_result *result) {
    if (result->kept[KIND_EARLY]) {
        return "compare each kept value with its key's, merge what is missing, and delete it";
    }
    return result->slots.left ? "<--apply>"
           : run->options.mode == MODE_APPLY
               ? "nothing, except to take any emptied node out with `redis-cli --cluster del-node`"
               : "nothing; the migration is complete";
}

void print_next_step(FILE *out, const migration *run, const migrate_result *result) {
    bool has_problem = json_array_size(json_object_get(run->document, "problems")) > 0;
    if (run->options.is_cluster) {
        if (has_problem) {
            advise_retry(out, run, result);
        } else {
            advise(out, run, next_for_cluster(run, result));
        }
        return;
    }
    const char *text = has_problem            ? advice_for_problem(run, result)
                       : run->options.dry_run ? NULL
                                              : after_kept(run, result);
    if (text) {
        advise(out, run, text);
    } else if (has_problem && !run->causes[CAUSE_WRONG_PHASE]) {
        advise_retry(out, run, result);
    } else if (has_problem && result->client_ring != RING_NEW && result->phase == UNMARKED) {
        advise(out, run, "check the two rings and their order: <--status>");
    } else {
        advise(out, run, next_phase(run, result));
    }
}
