// The user and password, from the environment or a file.
#include "migration.h"

#include <errno.h>

enum { MOST_BYTES = 1 << 16 };

// Taken out of the environment, so that the stop and start commands do not inherit it.
static const char *take_variable(const char *name) {
    const char *value = getenv(name);
    value = value && *value ? cli_keep_string(value, strlen(value)) : NULL;
    unsetenv(name);
    return value;
}

// Messages leave out the file's name, in case somebody typed the password there.
static bool read_file(migration *run, const char *path) {
    char *text = cli_keep(MOST_BYTES + 1, 1);
    FILE *file = strcmp(path, "-") == 0 ? cli_open(path) : fopen(path, "rbe");
    size_t length = file ? fread(text, 1, MOST_BYTES, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    if (file && file != stdin) {
        fclose(file);
    }
    if (error) {
        return fail(run, "cannot read the --auth-file: %s", strerror(error));
    }
    bool is_text = length < MOST_BYTES && strlen(text) == length;
    char *rest;
    const char *first = strtok_r(text, "\r\n", &rest);
    const char *second = first ? strtok_r(NULL, "\r\n", &rest) : NULL;
    if (!is_text || !first || (second && strtok_r(NULL, "\r\n", &rest))) {
        return fail(run, "the --auth-file must be one line with the password, or two with the "
                         "user and the password");
    }
    run->settings.user = second ? first : run->settings.user;
    run->settings.password = second ? second : first;
    return true;
}

bool read_credentials(migration *run) {
    settings *given = &run->settings;
    given->user = take_variable("HASHRING_USER");
    given->password = take_variable("HASHRING_PASSWORD");
    if (given->auth_file && !read_file(run, given->auth_file)) {
        given->auth_file = NULL;
        return false;
    }
    return true;
}
