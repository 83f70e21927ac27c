// The files that arguments name.
#include "cli.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stdin(const char *path) {
    return strcmp(path, "-") == 0;
}

const char *cli_file_name(const char *path) {
    return is_stdin(path) ? "stdin" : path;
}

FILE *cli_try_open(const char *path) {
    static bool stdin_taken;
    if (is_stdin(path) && stdin_taken) {
        cli_fail_usage("only one input can come from stdin");
    }
    stdin_taken = stdin_taken || is_stdin(path);
    return is_stdin(path) ? stdin : fopen(path, "rbe");
}

FILE *cli_open(const char *path) {
    FILE *stream = cli_try_open(path);
    if (!stream) {
        cli_fail("cannot read %s: %s", path, strerror(errno));
    }
    return stream;
}

void cli_close(FILE *stream) {
    if (stream && stream != stdin) {
        fclose(stream);
    }
}

const char *cli_output_path(const cli_arguments *arguments) {
    const char *path = cli_value(arguments, "output");
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

void cli_protect_input(const char *input, const char *output) {
    struct stat in;
    struct stat out;
    if ((is_stdin(input) ? fstat(STDIN_FILENO, &in) : stat(input, &in)) == 0 &&
        (output ? stat(output, &out) : fstat(STDOUT_FILENO, &out)) == 0 && S_ISREG(in.st_mode) &&
        in.st_dev == out.st_dev && in.st_ino == out.st_ino) {
        cli_fail(
            "will not overwrite the input %s; write to another file (`plan` and `migrate` need "
            "both the old ring and the new)",
            cli_file_name(input));
    }
}
