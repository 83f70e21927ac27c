// Signals, and the operator's commands. Their text is never printed, as it may hold a password.
#include "command.h"

#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool signalled;

static void note_signal(int number) {
    (void)number;
    signalled = true;
}

void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    // A second signal ends the command at once, which is as safe as any kill.
    struct sigaction catching = {.sa_handler = note_signal,
                                 .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) { // nohup
            sigaction(numbers[i], &catching, NULL);
        }
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); // if it came ignored, a command's exit status would be lost
}

bool is_interrupted(void *context) {
    (void)context;
    return signalled;
}

// In a group of its own, a command can be killed whole and what it starts outlives our signals.
// On a terminal it stays in ours, so that sudo and ssh can ask for a password.
static bool gets_own_group(void) {
    return !isatty(STDIN_FILENO);
}

static int spawn(const char *command, pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO); // stdout may be JSON
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGDEF |
                                                  (gets_own_group() ? POSIX_SPAWN_SETPGROUP : 0)));
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    int error = posix_spawn(child, "/bin/sh", &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static void give_up(migration *run, const char *name, pid_t child, bool may_kill) {
    if (may_kill) {
        kill(gets_own_group() ? -child : child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    snprintf(run->hook_problem, sizeof run->hook_problem, "the %s command %s, and %s", name,
             signalled ? "was interrupted" : "outlasted --command-timeout",
             !may_kill          ? "is left running"
             : gets_own_group() ? "was killed"
                                : "its shell was killed; see that what it started has ended");
}

// One that brings the service up is never killed, nor kept from running by an earlier signal.
static bool run_command(migration *run, const char *name, const char *command, bool may_kill,
                        const char **problem) {
    fprintf(stderr, "Running the %s command.\n", name);
    *problem = run->hook_problem;
    bool heeds_signals = may_kill || !signalled;
    double deadline = cli_now() + run->command_timeout;
    pid_t child;
    int error = spawn(command, &child);
    if (error) {
        snprintf(run->hook_problem, sizeof run->hook_problem, "cannot run the %s command: %s", name,
                 strerror(error));
        return false;
    }
    int status = -1;
    for (; waitpid(child, &status, WNOHANG) == 0; usleep(1000)) {
        if (cli_now() > deadline || (heeds_signals && signalled)) {
            give_up(run, name, child, may_kill);
            return false;
        }
    }
    snprintf(run->hook_problem, sizeof run->hook_problem, "the %s command %s %d", name,
             WIFSIGNALED(status) ? "was ended by signal" : "failed with status",
             WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return status == 0;
}

bool run_stop_command(void *run, const char **problem) {
    return run_command(run, "stop", ((migration *)run)->stop, true, problem);
}

bool run_start_command(void *run, const char **problem) {
    return run_command(run, "start", ((migration *)run)->start, false, problem);
}

bool run_restart_command(void *run, const char **problem) {
    return run_command(run, "restart", ((migration *)run)->restart_old, false, problem);
}
