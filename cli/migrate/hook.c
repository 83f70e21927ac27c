// Running the operator's commands. Their text is never printed, as it may hold a password.
#include "migration.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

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

static bool give_up(migration *run, const char *name, pid_t child, bool may_kill) {
    if (may_kill) {
        kill(gets_own_group() ? -child : child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return refuse(run, "the %s command %s, and %s", name,
                  interrupted() ? "was interrupted" : "outlasted --command-timeout",
                  !may_kill          ? "is left running"
                  : gets_own_group() ? "was killed"
                                     : "its shell was killed; see that what it started has ended");
}

bool run_hook(migration *run, const char *name, const char *command, bool may_kill) {
    announce("Running the %s command.", name);
    // A signal that came earlier must not keep the service from being brought up.
    bool heeds_signals = may_kill || !interrupted();
    double deadline = cli_now() + run->settings.command_timeout;
    pid_t child;
    int error = spawn(command, &child);
    if (error) {
        return refuse(run, "cannot run the %s command: %s", name, strerror(error));
    }
    int status = -1;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (cli_now() > deadline || (heeds_signals && interrupted())) {
            return give_up(run, name, child, may_kill);
        }
        idle(run, 0.002);
    }
    if (WIFSIGNALED(status)) {
        return refuse(run, "the %s command was ended by signal %d", name, WTERMSIG(status));
    }
    return status == 0 ||
           refuse(run, "the %s command failed with status %d", name, WEXITSTATUS(status));
}
