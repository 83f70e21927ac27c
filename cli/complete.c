// What may follow a partly typed command line. The scripts in completion/ only pass it on.
#include "base/text.h"
#include "cli.h"

#include <ctype.h>
#include <sys/stat.h>

typedef struct {
    char **words; // without their quoting
    size_t count;
    char quote;      // that the last word leaves open, or 0
    bool is_escaped; // it ends in a backslash
} split_line;

typedef struct {
    const char *typed; // the word at the cursor, or its part after "--option="
    int prefix_length; // of that "--option=", which lies just before `typed`
    char quote;
    const char *replaced; // the text that bash will replace; NULL for zsh
} cursor;

// Adds the words as the shell would read them, with nothing expanded. The last may be empty.
static void split(split_line *line, const char *text) {
    char *word = line->words[line->count++] = cli_keep(strlen(text) + 1, 1);
    line->quote = '\0';
    line->is_escaped = false;
    for (; *text; text++) {
        if (line->is_escaped) {
            line->is_escaped = false;
            *word++ = *text;
        } else if (*text == '\\' &&
                   (!line->quote || (line->quote == '"' && strchr("\"\\$`", text[1])))) {
            line->is_escaped = true;
        } else if (line->quote ? *text == line->quote : *text == '"' || *text == '\'') {
            line->quote = (char)(line->quote ^ *text);
        } else if (!line->quote && strchr(" \t\n", *text)) {
            text += strspn(text + 1, " \t\n");
            line->words[line->count++] = ++word;
        } else {
            *word++ = *text;
        }
    }
}

static void print_for_bash(char byte, char quote) {
    bool is_plain = isalnum((unsigned char)byte) || byte & 0x80 || strchr("%+,-./:=@_", byte);
    if ((quote == '\'' && byte == '\'') || (quote == '"' && byte == '!')) {
        printf("%c\\%c%c", quote, byte, quote); // these can be escaped only outside the quotes
    } else {
        bool escapes = quote ? quote == '"' && strchr("\"\\$`", byte) : !is_plain;
        printf(escapes ? "\\%c" : "%c", byte);
    }
}

// zsh matches and quotes its choices, which are NAME:DESCRIPTION. For bash we must do both.
static void offer(const cursor *at, const char *name, const char *description) {
    if (!at->replaced) {
        printf("%.*s", at->prefix_length, at->typed - at->prefix_length);
        for (; *name; name++) {
            printf(strchr(":\\", *name) ? "\\%c" : "%c", *name);
        }
        printf(description ? ":%s\n" : "\n", description);
    } else if (strncmp(name, at->typed, strlen(at->typed)) == 0) {
        fputs(at->replaced, stdout);
        for (name += strlen(at->typed); *name; name++) {
            print_for_bash(*name, at->quote);
        }
        putchar('\n');
    }
}

// Only from a plain file: a URL or a pipe could keep the shell waiting.
static void offer_nodes(const cursor *at, const char *path) {
    const char *home = getenv("HOME");
    if (home && strncmp(path, "~/", 2) == 0) {
        char *expanded = cli_keep(strlen(home) + strlen(path), 1);
        sprintf(expanded, "%s%s", home, path + 1);
        path = expanded;
    }
    struct stat about;
    hashring *ring =
        stat(path, &about) == 0 && S_ISREG(about.st_mode) ? hashring_load(path, NULL) : NULL;
    for (size_t i = 0; ring && i < hashring_node_count(ring); i++) {
        offer(at, hashring_node_at(ring, i)->name, NULL);
    }
    hashring_free(ring);
}

static void offer_schemes(const cursor *at) {
    const hashring_scheme *scheme;
    for (size_t i = 0; (scheme = hashring_scheme_at(i)) != NULL; i++) {
        offer(at, scheme->name, scheme->summary);
    }
}

// They are the indented lines of the help.
static void offer_formats(const cursor *at) {
    for (const char *line = cli_import.details; (line = strstr(line, "\n  ")) != NULL;) {
        line += strspn(line, "\n ");
        const char *name = cli_keep_string(line, strcspn(line, " "));
        line += strlen(name) + strspn(line + strlen(name), " ");
        offer(at, name, cli_keep_string(line, strcspn(line, "\n")));
    }
}

static void offer_options(const cursor *at, const cli_command *command) {
    const cli_option *options[CLI_MOST_OPTIONS];
    for (size_t i = 0, count = cli_list_options(command, options); i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "--%s", options[i]->name);
        offer(at, name, options[i]->help);
    }
}

// The option that takes a value and that the word names, as -o, --output or --output=...; or NULL.
static const cli_option *option_with_value(const cli_command *command, const char *word) {
    const cli_option *options[CLI_MOST_OPTIONS];
    const char *name = cli_keep_string(word, strcspn(word, "="));
    for (size_t i = 0, count = cli_list_options(command, options); i < count; i++) {
        const char letter[] = {'-', options[i]->letter, '\0'};
        if (options[i]->value &&
            ((options[i]->letter && strcmp(name, letter) == 0) ||
             (hr_starts_with(name, "--") && hr_equal(name + 2, options[i]->name)))) {
            return options[i];
        }
    }
    return NULL;
}

static bool is_member_operand(const cli_command *command, size_t index) {
    return command == &cli_pin ? index == 2
                               : index > 0 && (command == &cli_set || command == &cli_remove);
}

static void offer_arguments(cursor at, const cli_command *command, split_line line,
                            size_t current) {
    const cli_option *option = NULL; // whose value is at the cursor
    const char *ring = "";
    size_t operands_before = 0;
    for (size_t i = 2; i < line.count; i++) {
        const char *word = line.words[i];
        const cli_option *named = option_with_value(command, word);
        if (named && strchr(word, '=') && i == current) {
            option = named;
            at.prefix_length = (int)strcspn(word, "=") + 1;
            at.typed += at.prefix_length;
        } else if (named && !strchr(word, '=')) {
            option = ++i == current ? named : option;
        } else if (i != current && (word[0] != '-' || !word[1])) {
            ring = *ring ? ring : word;
            operands_before += i < current;
        }
    }
    if (option ? hr_equal(option->value, "NODE")
               : *at.typed != '-' && is_member_operand(command, operands_before)) {
        offer_nodes(&at, ring);
    } else if (option && hr_equal(option->name, "scheme")) {
        offer_schemes(&at);
    } else if (!option && *at.typed == '-') {
        offer_options(&at, command);
    } else if (!option && command == &cli_import && operands_before == 0) {
        offer_formats(&at);
    }
}

void cli_complete(const cli_command *const *commands, size_t count, const char *before,
                  const char *after, const char *replaced) {
    split_line line = {.words = cli_keep(strlen(before) + strlen(after) + 2, sizeof(char *))};
    split(&line, before);
    size_t current = line.count - 1;
    cursor at = {.typed = line.words[current], .quote = line.quote};
    if (replaced) { // bash leaves a lone backslash where that is all that the choices share
        at.replaced = cli_keep_string(replaced, strlen(replaced) - (line.is_escaped && *replaced));
    }
    after += strcspn(after, " "); // the rest of the word is no operand
    split(&line, after + strspn(after, " "));
    for (size_t i = 0; i < count; i++) {
        if (current == 1) {
            offer(&at, commands[i]->name, commands[i]->summary);
        } else if (current > 1 && hr_equal(line.words[1], commands[i]->name)) {
            offer_arguments(at, commands[i], line, current);
        }
    }
    if (current == 1 && *at.typed == '-') {
        offer(&at, "--help", "list the commands");
        offer(&at, "--version", "show the version");
    }
}
