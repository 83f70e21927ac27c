// Recording what goes wrong, from any thread, and telling the operator what is going on.
#include "keys.h"
#include "migration.h"

#include <signal.h>
#include <stdarg.h>

enum { MESSAGE_SIZE = 2048, MOST_PROBLEMS = 50 };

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

bool interrupted(void) {
    return signalled;
}

bool going_well(migration *run) {
    return interrupted() ? fail(run, "interrupted") : !run->failed;
}

// Messages quote what servers say, which must not reach a terminal or JSON as raw bytes.
json_t *printable(char *message) {
    for (char *at = message; *at; at++) {
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    }
    json_t *text = json_string(message);
    for (char *at = message; !text && *at; at++) {
        *at = (char)((unsigned char)*at > '~' ? '?' : *at);
    }
    return text ? text : cli_json("s", message);
}

#define FORMAT_INTO(message, format)                                                               \
    char message[MESSAGE_SIZE];                                                                    \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    vsnprintf(message, sizeof(message), format, list);                                             \
    va_end(list)

static bool record(migration *run, char *message, bool is_refusal) {
    pthread_mutex_lock(&run->notes);
    size_t count = json_array_size(run->problems);
    if (count == 0 || (is_refusal && count < MOST_PROBLEMS)) {
        cli_json_append(run->problems, printable(message));
        run->refused |= is_refusal;
    }
    run->failed = true;
    pthread_mutex_unlock(&run->notes);
    return false;
}

bool fail(migration *run, const char *format, ...) {
    FORMAT_INTO(message, format);
    return record(run, message, false);
}

bool fail_at(server *at, const char *format, ...) {
    FORMAT_INTO(message, format);
    return fail(at->migration, "%s: %s", at->address, message);
}

bool refuse(migration *run, const char *format, ...) {
    FORMAT_INTO(message, format);
    return record(run, message, true);
}

void warn_of(migration *run, const char *format, ...) {
    FORMAT_INTO(message, format);
    cli_json_append(run->warnings, printable(message));
    cli_warn(NULL, message);
}

void announce(const char *format, ...) {
    FORMAT_INTO(message, format);
    cli_end_progress();
    fprintf(stderr, "%s\n", message);
}

sized_key size_key(hashring_key key, uint64_t size) {
    sized_key kept = {.size = size, .length = key.length};
    memcpy(kept.name, key.data, name_of(&kept).length);
    return kept;
}

hashring_key name_of(const sized_key *key) {
    return (hashring_key){key->name, key->length < KEY_SHOWN ? key->length : KEY_SHOWN};
}

quoted_key quote_key(hashring_key key) {
    quoted_key quoted = {""};
    FILE *out = fmemopen(quoted.text, sizeof quoted.text, "w");
    if (out) {
        bool is_cut = key.length > KEY_SHOWN;
        cli_print_quoted(out, (hashring_key){key.data, is_cut ? KEY_SHOWN : key.length});
        fputs(is_cut ? "..." : "", out);
        fclose(out);
    }
    return quoted;
}
