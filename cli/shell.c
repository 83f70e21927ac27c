#include "shell.h"

#include <fcntl.h>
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

void cli_catch_signals(void) {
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

bool cli_is_interrupted(void *context) {
    (void)context;
    return signalled;
}

const char *cli_command_text(const cli_arguments *arguments, const char *name) {
    const char *text = cli_value(arguments, name);
    if (text && !text[strspn(text, " \t\n")]) {
        cli_fail_usage("--%s is empty; for a command that does nothing, give `true`", name);
    }
    return text;
}

// In a group of its own, a command can be killed whole and what it starts outlives our signals.
// On a terminal it stays in ours, so that sudo and ssh can ask for a password.
static bool gets_own_group(void) {
    return !isatty(STDIN_FILENO);
}

// Through env, because setenv is not safe beside other threads.
static int spawn_with(const cli_shell_command *command, const posix_spawn_file_actions_t *files,
                      const posix_spawnattr_t *attributes, pid_t *child) {
    char *arguments[CLI_MOST_VARIABLES + 5] = {"env"};
    size_t count = 0;
    for (; count < CLI_MOST_VARIABLES && command->variables[count].name; count++) {
        hashring_option variable = command->variables[count];
        size_t size = strlen(variable.name) + strlen(variable.value) + 2;
        arguments[1 + count] = cli_allocate(size, 1);
        snprintf(arguments[1 + count], size, "%s=%s", variable.name, variable.value);
    }
    arguments[count + 1] = "/bin/sh";
    arguments[count + 2] = "-c";
    arguments[count + 3] = (char *)command->text;
    int error = posix_spawn(child, "/usr/bin/env", files, attributes, arguments, environ);
    while (count) {
        free(arguments[count--]);
    }
    return error;
}

static int spawn(const cli_shell_command *command, pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO); // stdout may be JSON
    if (command->input) {
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, command->input, O_RDONLY, 0);
    }
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals); // a follower's thread blocks them all
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                                  (gets_own_group() ? POSIX_SPAWN_SETPGROUP : 0)));
    int error = spawn_with(command, &files, &attributes, child);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static void give_up(const cli_shell_command *command, pid_t child, cli_problem *problem) {
    if (!command->starts_service) {
        kill(gets_own_group() ? -child : child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    snprintf(problem->text, sizeof problem->text, "the %s command %s, and %s", command->name,
             signalled ? "was interrupted" : "outlasted --command-timeout",
             command->starts_service ? "is left running"
             : gets_own_group()      ? "was killed"
                                     : "its shell was killed; see that what it started has ended");
}

bool cli_run_shell(const cli_shell_command *command, cli_problem *problem) {
    fprintf(stderr, "Running the %s command.\n", command->name);
    bool heeds_signals = !(signalled && (command->starts_service || command->cleans_up));
    double deadline = hr_now() + command->timeout;
    pid_t child;
    int error = spawn(command, &child);
    if (error) {
        snprintf(problem->text, sizeof problem->text, "cannot run the %s command: %s",
                 command->name, strerror(error));
        return false;
    }
    int status = -1;
    for (; waitpid(child, &status, WNOHANG) == 0; hr_sleep(0.001)) {
        if (hr_now() > deadline || (heeds_signals && signalled)) {
            give_up(command, child, problem);
            return false;
        }
    }
    snprintf(problem->text, sizeof problem->text, "the %s command %s %d", command->name,
             WIFSIGNALED(status) ? "was ended by signal" : "failed with status",
             WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return status == 0;
}
