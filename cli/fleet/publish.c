#include "fleet/publish.h"
#include "commands/plan_output.h"
#include "format/file.h"
#include "shell.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

static const cli_option options[] = {
    {.name = "cache", .help = "switch at once and copy nothing, since misses are harmless"},
    {.name = "stream",
     .value = "CMD",
     .help = "run CMD to copy what moves, while clients write to both rings"},
    {.name = "replace", .help = "publish even if the pool has changed since RING was made from it"},
    {.name = "timeout",
     .value = "SECS",
     .help = "how long to wait for the clients at each phase (default: 30)"},
    {0},
};

enum { OLD_FILE, NEW_FILE, MOVES_FILE, FILE_COUNT };

typedef struct {
    const char *stream;
    bool has_stepped;
} publisher;

static void write_moves(const char *path, const hashring *before, const hashring *after) {
    cli_flush();
    int own = dup(STDOUT_FILENO);
    if (!freopen(path, "w", stdout)) {
        cli_fail("cannot write %s: %s", path, strerror(errno));
    }
    cli_print_moves(before, after);
    cli_flush();
    dup2(own, STDOUT_FILENO);
    close(own);
}

static bool stream(void *context, const hashring *before, const hashring *after) {
    static const char *const names[FILE_COUNT] = {"old.yaml", "new.yaml", "moves.json"};
    char folder[PATH_MAX - 16];
    char paths[FILE_COUNT][PATH_MAX];
    const char *root = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/hashring-XXXXXX", root && *root ? root : "/tmp");
    if (!mkdtemp(folder)) {
        cli_fail("cannot make %s: %s", folder, strerror(errno));
    }
    for (size_t i = 0; i < FILE_COUNT; i++) {
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
    }
    hashring_error error;
    cli_require(hashring_save(before, paths[OLD_FILE], &error) == HASHRING_OK &&
                    hashring_save(after, paths[NEW_FILE], &error) == HASHRING_OK,
                &error);
    write_moves(paths[MOVES_FILE], before, after);
    cli_shell_command command = {
        .name = "stream",
        .text = ((publisher *)context)->stream,
        .timeout = INFINITY,
        .input = paths[MOVES_FILE],
        .variables = {{"HASHRING_OLD", paths[OLD_FILE]}, {"HASHRING_NEW", paths[NEW_FILE]}}};
    cli_problem problem;
    bool has_streamed = cli_run_shell(&command, &problem);
    if (!has_streamed) {
        cli_warn(NULL, problem.text);
    }
    for (size_t i = 0; i < FILE_COUNT; i++) {
        unlink(paths[i]);
    }
    rmdir(folder);
    return has_streamed;
}

static void show_step(void *context, const hr_state *state) {
    publisher *self = context;
    self->has_stepped = true;
    if (self->stream) {
        fprintf(stderr, "Published phase %s.\n", hashring_phase_name(state->phase));
    }
}

static const char *advice(hashring_status status, const hr_state *state, const publisher *self) {
    if (status == HASHRING_STALE) {
        return self->has_stepped ? ". See `hashring fleet`; if your change is still under way, run "
                                   "this again"
                                 : "";
    }
    if (status == HASHRING_IO && state->serial) {
        return ". The last step may yet take effect; see `hashring fleet`, and run this again";
    }
    if (state->phase == HASHRING_COPY || state->phase == HASHRING_HOLD) {
        return ". Finish it with `hashring migrate --apply`, or end it with `hashring migrate "
               "--abort`";
    }
    if (!hr_is_settled(state)) {
        return ". Publish the new ring with --stream to finish the change, or take it back with "
               "`hashring fleet --undo`";
    }
    if (self->has_stepped) {
        return ". The new ring is in force, but keep the old nodes until `hashring fleet` shows "
               "that every client has it";
    }
    return status == HASHRING_LIMIT && state->serial
               ? ". If a client is dead, remove it with `hashring fleet --forget NAME`"
               : "";
}

static int run(const cli_arguments *arguments) {
    publisher self = {.stream = cli_command_text(arguments, "stream")};
    hashring_publish_options how = {.cache = cli_flag(arguments, "cache"),
                                    .stream = self.stream ? stream : NULL,
                                    .timeout = cli_positive(arguments, "--timeout", 30),
                                    .context = &self};
    if (how.cache && how.stream) {
        cli_fail_usage("give --cache or --stream, not both");
    }
    hashring_error error;
    hr_pool pool;
    cli_require(hr_pool_open(&pool, arguments->operands[1], &error) == HASHRING_OK, &error);
    hashring *ring = cli_read_ring(arguments->operands[0], NULL);
    pool.warner = (hr_warner){cli_warn, &self};
    pool.is_cancelled = cli_is_interrupted;
    pool.on_step = show_step;
    cli_catch_signals();
    hr_state state;
    const char *origins = cli_flag(arguments, "replace") ? NULL : cli_origins(pool.url.pool);
    hashring_status status = hr_publish(&pool, ring, &how, origins, &state, &error);
    if (status != HASHRING_OK) {
        cli_fail("%s%s", error.message, advice(status, &state, &self));
    }
    printf(self.has_stepped ? "Pool \"%s\" has the ring, of %s nodes, in phase %s.\n"
                            : "Pool \"%s\" already has this ring, of %s nodes, in phase %s.\n",
           pool.url.pool, cli_count(hashring_node_count(ring)).text,
           hashring_phase_name(state.phase));
    hashring_check(ring, cli_warn, NULL);
    hashring_free(ring);
    hr_pool_close(&pool);
    return EXIT_SUCCESS;
}

const cli_command cli_publish = {
    .name = "publish",
    .summary = "store a ring in etcd, for every client that follows it",
    .operands = "RING URL",
    .least_operands = 2,
    .most_operands = 2,
    .details =
        "URL is etcd://HOST:PORT[,HOST:PORT...]/POOL, or etcds:// for TLS. Credentials come from\n"
        "ETCDCTL_CACERT, ETCDCTL_CERT, ETCDCTL_KEY, ETCDCTL_USER and ETCDCTL_PASSWORD.\n"
        "\n"
        "A first ring, or one that only corrects addresses, needs no option. For one that places\n"
        "keys differently, say how the data follows: --cache, --stream, or `hashring migrate`.\n"
        "\n"
        "CMD reads the moves on stdin, as `plan --ranges --json` prints them. HASHRING_OLD and\n"
        "HASHRING_NEW name the two ring files. If it fails or the change is interrupted, run the\n"
        "same command again, or take the change back with `hashring fleet --undo`.\n",
    .examples = "  hashring publish ring.yaml etcd://10.0.0.1:2379/sessions\n"
                "  hashring add $url cache-4 | hashring publish - $url --cache\n"
                "  hashring publish next.yaml $url --stream ./copy-ranges\n",
    .options = {options},
    .run = run,
};
