// Users and passwords, from the environment and from files.
#include "command.h"

#include <errno.h>

enum { MOST_BYTES = 1 << 16 };

// Taken out of the environment, so that the stop and start commands do not inherit it.
static const char *take_variable(const char *name) {
    const char *value = getenv(name);
    value = value && *value ? cli_keep_string(value, strlen(value)) : NULL;
    unsetenv(name);
    return value;
}

// The next one that is not blank, or NULL.
static const char *next_line(char **rest) {
    const char *line;
    while ((line = strsep(rest, "\r\n")) && !line[strspn(line, " \t")]) {
    }
    return line;
}

// Messages leave out the file's name, in case somebody typed the password there.
static bool read_file(migration *run, const char *path, migrate_credentials *read) {
    const char *option = strcmp(read->nodes, "*") ? "--node-auth file for " : "--auth-file";
    const char *nodes = strcmp(read->nodes, "*") ? read->nodes : "";
    char *text = cli_keep(MOST_BYTES + 1, 1);
    FILE *file = cli_try_open(path);
    size_t length = file ? fread(text, 1, MOST_BYTES, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    cli_close(file);
    if (error) {
        return report_problem(run, "cannot read the %s%s: %s", option, nodes, strerror(error));
    }
    bool is_text = length < MOST_BYTES && strlen(text) == length;
    char *rest = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    const char *first = next_line(&rest);
    const char *second = next_line(&rest);
    if (!is_text || !first || next_line(&rest)) {
        return report_problem(run,
                              "the %s%s must be UTF-8 text: one line with the password, or two "
                              "with the user and the password",
                              option, nodes);
    }
    read->user = second ? first : read->user;
    read->password = second ? second : first;
    return true;
}

bool read_credentials(migration *run) {
    const cli_arguments *arguments = run->arguments;
    size_t count;
    const char **given = cli_values(arguments, "node-auth", &count);
    migrate_credentials *list = cli_keep(count + 1, sizeof *list);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(given[i], "=");
        if (!length || !given[i][length]) {
            cli_fail_usage("--node-auth takes NODE=FILE");
        }
        list[i].nodes = cli_keep_string(given[i], length);
        ok = ok && read_file(run, given[i] + length + 1, &list[i]);
    }
    const char *path = cli_value(arguments, "auth-file");
    list[count] = (migrate_credentials){"*", take_variable("HASHRING_USER"),
                                        take_variable("HASHRING_PASSWORD")};
    ok = ok && (!path || read_file(run, path, &list[count]));
    run->options.credentials = list;
    run->options.credential_count = count + 1;
    run->hides_files = !ok;
    return ok;
}
