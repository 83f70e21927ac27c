// The operator's commands, as the engine calls them.
#include "command.h"

static bool run_hook(migration *run, cli_shell_command command, const char **problem) {
    command.timeout = run->command_timeout;
    *problem = run->hook_problem.text;
    return cli_run_shell(&command, &run->hook_problem);
}

bool run_stop_command(void *run, const char **problem) {
    return run_hook(run, (cli_shell_command){.name = "stop", .text = ((migration *)run)->stop},
                    problem);
}

bool run_start_command(void *run, const char **problem) {
    return run_hook(run,
                    (cli_shell_command){
                        .name = "start", .text = ((migration *)run)->start, .starts_service = true},
                    problem);
}

bool run_restart_command(void *run, const char **problem) {
    return run_hook(run,
                    (cli_shell_command){.name = "restart",
                                        .text = ((migration *)run)->restart_old,
                                        .starts_service = true},
                    problem);
}
