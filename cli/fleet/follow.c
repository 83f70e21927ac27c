#include "fleet/identity.h"
#include "fleet/pool.h"
#include "format/file.h"
#include "ring/transition.h"
#include "shell.h"

#include <hashring-fleet.h>

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const cli_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "the file in which to keep the ring that takes reads"},
    {.name = "json", .help = "write the ring as JSON instead of YAML"},
    {.name = "name", .value = "NAME", .help = "the name that `fleet` shows (default: HOST:FILE)"},
    {.name = "on-change", .value = "CMD", .help = "runs for each phase, before it is acknowledged"},
    {.name = "stop", .value = "CMD", .help = "stops the proxy, and succeeds if it is not running"},
    {.name = "start", .value = "CMD", .help = "starts the proxy on FILE"},
    {.name = "command-timeout",
     .value = "SECS",
     .help = "how long each CMD may take (default: 120)"},
    {0},
};

typedef struct {
    const char *path, *on_change, *stop, *start;
    char side_paths[2][PATH_MAX];
    bool as_json;
    double command_timeout;
    pthread_mutex_t lock; // over the rest, and the commands
    bool is_leaving;
    bool may_be_running, is_running, was_stopped; // the proxy
    hr_digest running;                            // its ring
    uint64_t warned_of;                           // a generation
} follower;

static bool run_hook(const follower *self, cli_shell_command command, hashring_phase phase) {
    command.timeout = self->command_timeout;
    command.variables[0] = (hashring_option){"HASHRING_RING", self->path};
    command.variables[1] = (hashring_option){"HASHRING_PHASE", hashring_phase_name(phase)};
    cli_problem problem;
    bool has_succeeded = cli_run_shell(&command, &problem);
    if (!has_succeeded) {
        cli_warn(NULL, problem.text);
    }
    return has_succeeded;
}

static bool stop_proxy(follower *self, hashring_phase phase) {
    cli_shell_command stop = {.name = "stop", .text = self->stop, .cleans_up = self->is_leaving};
    self->is_running = false;
    if (self->may_be_running && run_hook(self, stop, phase)) {
        self->may_be_running = false;
        self->was_stopped = true;
    }
    return !self->may_be_running;
}

static bool save(const follower *self, const hashring *ring, const char *path) {
    hashring_error error;
    char *text = self->as_json ? hashring_dump_json(ring, &error) : hashring_dump(ring, &error);
    bool is_saved = hr_save_string(text, path, &error) == HASHRING_OK;
    if (!is_saved) {
        cli_warn(NULL, error.message);
    }
    return is_saved;
}

// The two side files are there first and gone last, so that a reader who finds none may trust FILE.
static bool write_files(const follower *self, const hashring_transition *now) {
    bool is_settled = hr_is_settled(&(hr_state){.phase = now->phase});
    if ((!is_settled && (!save(self, now->before, self->side_paths[HR_OLD_RING]) ||
                         !save(self, now->after, self->side_paths[HR_NEW_RING]))) ||
        !save(self, hr_ring_in_use(now), self->path)) {
        return false;
    }
    for (size_t side = 0; is_settled && side < COUNT(self->side_paths); side++) {
        unlink(self->side_paths[side]);
    }
    return true;
}

static void warn_once(follower *self, const hashring_transition *now, const char *message) {
    if (self->warned_of != now->generation) {
        cli_warn(NULL, message);
    }
    self->warned_of = now->generation;
}

static bool drive_proxy(follower *self, const hashring_transition *now) {
    if (hr_writes_both(now->phase)) {
        warn_once(self, now,
                  "a proxy cannot write to both rings, so it keeps this change from going on; take "
                  "it back with `hashring fleet --undo`");
        return false;
    }
    hr_digest digest;
    if (hr_digest_ring(hr_ring_in_use(now), &digest, NULL) != HASHRING_OK) {
        return false;
    }
    self->may_be_running |= !self->was_stopped; // a forgotten predecessor leaves no record
    if (now->phase == HASHRING_HOLD) {
        return stop_proxy(self, now->phase);
    }
    if (self->is_running && hr_equal(digest.text, self->running.text)) {
        return write_files(self, now);
    }
    if (!write_files(self, now) || !stop_proxy(self, now->phase)) {
        return false;
    }
    self->running = digest;
    self->may_be_running = true;
    // If it is given up it must be killed, or it could start the proxy after the next stop.
    self->is_running =
        run_hook(self, (cli_shell_command){.name = "start", .text = self->start}, now->phase);
    return self->is_running;
}

static bool keep_file(follower *self, const hashring_transition *now) {
    if (!self->on_change && hr_uses_both(now->phase)) {
        warn_once(self, now,
                  "this phase is acknowledged, although the file's readers know nothing of it; if "
                  "they write, give --on-change, or --stop and --start");
    }
    return write_files(self, now) &&
           (!self->on_change ||
            run_hook(self, (cli_shell_command){.name = "on-change", .text = self->on_change},
                     now->phase));
}

static bool on_change(void *context, const hashring_transition *now) {
    follower *self = context;
    pthread_mutex_lock(&self->lock);
    bool is_done =
        !self->is_leaving && (self->stop ? drive_proxy(self, now) : keep_file(self, now));
    pthread_mutex_unlock(&self->lock);
    return is_done;
}

// A killed predecessor's record is all that keeps a change from passing its proxy by.
static hashring_status stop_orphan(follower *self, const char *url, const char *name,
                                   hashring_error *error) {
    hr_pool pool;
    hr_snapshot snapshot = {0};
    hashring_status status = hr_pool_open(&pool, url, error);
    status = status ? status : hr_pool_read(&pool, name, &snapshot, error);
    hr_identity own = hr_own_identity();
    for (size_t i = 0; i < snapshot.record_count; i++) {
        hr_identity other = hr_parse_identity(snapshot.records[i].process);
        if (other.machine == own.machine && other.pid != own.pid && !hr_has_died(&own, &other)) {
            cli_fail("process %ld already follows as \"%s\"", other.pid, name);
        }
        self->may_be_running = true;
    }
    if (!stop_proxy(self, snapshot.state.phase)) {
        cli_fail(
            "an earlier follower may have left its proxy running, and it could not be stopped");
    }
    hr_arena_free(&snapshot.arena);
    hr_pool_close(&pool);
    return status;
}

// NULL after a signal.
static hashring_fleet *join(follower *self, const char *url, const char *name) {
    hashring_follow_options how = {
        .name = name, .timeout = 1, .on_change = on_change, .warn = cli_warn, .context = self};
    for (hashring_status last = HASHRING_OK; !cli_is_interrupted(NULL); hr_sleep(0.2)) {
        hashring_error error;
        hashring_fleet *fleet = !self->stop || stop_orphan(self, url, name, &error) == HASHRING_OK
                                    ? hashring_follow(url, &how, &error)
                                    : NULL;
        if (fleet) {
            return fleet;
        }
        cli_require(error.status == HASHRING_IO || error.status == HASHRING_STALE, &error);
        if (error.status != last) {
            fprintf(stderr, "Waiting: %s\n", error.message);
        }
        last = error.status;
    }
    return NULL;
}

static const char *usual_name(const char *path) {
    char *name = cli_keep(HASHRING_MAX_NAME_BYTES + 1, 1);
    snprintf(name, HASHRING_MAX_NAME_BYTES + 1, "%.127s:%.127s", hr_own_identity().host,
             basename(cli_keep_string(path, strlen(path))));
    return name;
}

static int run(const cli_arguments *arguments) {
    follower self = {.path = cli_output_path(arguments),
                     .on_change = cli_command_text(arguments, "on-change"),
                     .stop = cli_command_text(arguments, "stop"),
                     .start = cli_command_text(arguments, "start"),
                     .as_json = cli_flag(arguments, "json"),
                     .command_timeout = cli_positive(arguments, "--command-timeout", 120),
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!self.path) {
        cli_fail_usage("give the file to keep, as -o FILE");
    }
    if (!self.stop != !self.start || (self.stop && self.on_change)) {
        cli_fail_usage("give --stop and --start together, and without --on-change");
    }
    struct stat about;
    if (stat(self.path, &about) == 0 && S_ISDIR(about.st_mode)) {
        cli_fail("cannot write %s: %s", self.path, strerror(EISDIR));
    }
    if (access(dirname(cli_keep_string(self.path, strlen(self.path))), W_OK) != 0) {
        cli_fail("cannot write %s: %s", self.path, strerror(errno));
    }
    snprintf(self.side_paths[HR_OLD_RING], PATH_MAX, "%s.old", self.path);
    snprintf(self.side_paths[HR_NEW_RING], PATH_MAX, "%s.new", self.path);
    const char *name = cli_value(arguments, "name");
    name = name ? name : usual_name(self.path);
    cli_catch_signals();
    hashring_fleet *fleet = join(&self, arguments->operands[0], name);
    if (fleet) {
        fprintf(stderr, "Following as \"%s\".\n", name);
    }
    while (!cli_is_interrupted(NULL)) {
        hr_sleep(0.2); // which a signal cuts short
    }
    pthread_mutex_lock(&self.lock);
    self.is_leaving = true;
    if (!stop_proxy(&self, HASHRING_HOLD)) {
        cli_fail(
            "the proxy may still be running, so the record of \"%s\" stays, and blocks changes",
            name);
    }
    pthread_mutex_unlock(&self.lock);
    hashring_fleet_free(fleet);
    return EXIT_SUCCESS;
}

const cli_command cli_follow = {
    .name = "follow",
    .summary = "keep a file or a proxy up to date with a pool's ring",
    .operands = "URL",
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "Runs until a signal, as a client of the pool, and replaces FILE atomically at each\n"
        "change. While a change is under way, FILE.old and FILE.new have its two rings.\n"
        "\n"
        "Each CMD finds FILE in the variable HASHRING_RING, and the phase in HASHRING_PHASE.\n"
        "A phase is acknowledged when CMD succeeds. Until then, CMD runs again every second.\n"
        "\n"
        "With --stop and --start, only `follow` may start the proxy. It stops the proxy before\n"
        "each start, for a hold, and before exiting. Requests to a stopped proxy fail.\n",
    .examples =
        "  hashring follow $url -o ring.yaml\n"
        "  hashring follow $url -o ring.yaml --on-change 'systemctl reload app'\n"
        "  hashring follow $url -o ring.yaml --stop 'systemctl stop proxy' --start ./start-proxy\n",
    .options = {options},
    .run = run,
};
