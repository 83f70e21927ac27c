// Parsing a command's arguments, and printing its help, both from its description.
#include "cli.h"
#include "format/document.h"

#include <ctype.h>
#include <getopt.h>

enum { FIRST_LONG = 256 };

static const cli_option help_option = {.name = "help", .help = "show this help", .letter = 'h'};

size_t cli_list_options(const cli_command *command, const cli_option *all[CLI_MOST_OPTIONS]) {
    size_t count = 0;
    for (size_t group = 0; group < COUNT(command->options) && command->options[group]; group++) {
        for (const cli_option *option = command->options[group]; option->name; option++) {
            all[count++] = option;
        }
    }
    all[count++] = &help_option;
    return count;
}

void cli_print_help(const cli_command *command) {
    const cli_option *options[CLI_MOST_OPTIONS];
    size_t count = cli_list_options(command, options);
    printf("Usage: hashring %s [OPTIONS] %s\n\n%s\nOptions:\n", command->name, command->operands,
           command->details);
    for (size_t i = 0; i < count; i++) {
        const cli_option *option = options[i];
        char letter[] = {'-', option->letter, ',', '\0'};
        char form[64];
        snprintf(form, sizeof form, "--%s %s", option->name, option->value ? option->value : "");
        printf("  %3s %-22s %s\n", option->letter ? letter : "", form, option->help);
    }
    if (command->more_help) {
        command->more_help();
    }
    printf("\nExamples:\n%s", command->examples);
}

static void record(cli_arguments *arguments, const cli_option *option) {
    if (option == &help_option) {
        cli_print_help(arguments->command);
        cli_flush();
        exit(EXIT_SUCCESS);
    }
    if (!option->repeats && cli_flag(arguments, option->name)) {
        cli_fail_usage("--%s is given twice", option->name);
    }
    arguments->given[arguments->given_count++] =
        (hashring_option){option->name, option->value ? optarg : ""};
}

static void check_operand_count(const cli_arguments *arguments) {
    const cli_command *command = arguments->command;
    if (arguments->operand_count < command->least_operands) {
        cli_fail_usage("too few arguments: hashring %s %s", command->name, command->operands);
    }
    if (arguments->operand_count > command->most_operands) {
        cli_fail_usage("unexpected argument \"%s\": hashring %s %s",
                       arguments->operands[command->most_operands], command->name,
                       command->operands);
    }
}

cli_arguments cli_parse(const cli_command *command, int argc, char **argv) {
    const cli_option *options[CLI_MOST_OPTIONS];
    size_t count = cli_list_options(command, options);
    struct option long_options[CLI_MOST_OPTIONS + 1] = {0};
    char letters[2 * CLI_MOST_OPTIONS + 3] = "-:"; // operands in place, and no messages from getopt
    for (size_t i = 0; i < count; i++) {
        int code = options[i]->letter ? options[i]->letter : FIRST_LONG + (int)i;
        long_options[i] = (struct option){options[i]->name, options[i]->value != NULL, NULL, code};
        if (options[i]->letter) {
            sprintf(letters + strlen(letters), "%c%s", code, options[i]->value ? ":" : "");
        }
    }
    cli_arguments arguments = {.command = command,
                               .operands = cli_keep((size_t)argc, sizeof(char *)),
                               .given = cli_keep((size_t)argc, sizeof(hashring_option))};
    for (int code = 0; code != -1 && optind < argc;) {
        const char *next = argv[optind];
        if (next[0] == '-' && isdigit((unsigned char)next[1])) { // a negative key, not an option
            arguments.operands[arguments.operand_count++] = argv[optind++];
        } else if ((code = getopt_long(argc, argv, letters, long_options, NULL)) == 1) {
            arguments.operands[arguments.operand_count++] = optarg;
        } else if (code == '?' || code == ':') {
            // Only the name, after which a mistaken user may have typed a password.
            char letter[] = {'-', (char)optopt, '\0'};
            const char *name = next[1] == '-' ? next : letter;
            cli_fail_usage(code == '?' ? "%s has no option %.*s" : "%s: option %.*s needs a value",
                           command->name, (int)strcspn(name, "="), name);
        } else {
            for (size_t i = 0; i < count; i++) {
                if (long_options[i].val == code) {
                    record(&arguments, options[i]);
                }
            }
        }
    }
    while (optind < argc) { // after --
        arguments.operands[arguments.operand_count++] = argv[optind++];
    }
    check_operand_count(&arguments);
    return arguments;
}

const char *cli_value(const cli_arguments *arguments, const char *name) {
    for (size_t i = 0; i < arguments->given_count; i++) {
        if (strcmp(arguments->given[i].name, name) == 0) {
            return arguments->given[i].value;
        }
    }
    return NULL;
}

const char **cli_values(const cli_arguments *arguments, const char *name, size_t *count) {
    const char **values = cli_keep(arguments->given_count + 1, sizeof *values);
    size_t found = 0;
    for (size_t i = 0; i < arguments->given_count; i++) {
        if (strcmp(arguments->given[i].name, name) == 0) {
            values[found++] = arguments->given[i].value;
        }
    }
    if (count) {
        *count = found;
    }
    return values;
}

bool cli_flag(const cli_arguments *arguments, const char *name) {
    return cli_value(arguments, name) != NULL;
}

uint32_t cli_whole_number(const char *what, const char *text, uint32_t least, uint32_t most) {
    uint32_t number;
    if (!hr_parse_u32(text, &number) || number < least || number > most) {
        cli_fail_usage("%s is \"%s\"; it must be a whole number from %u up to the limit of %u",
                       what, text, least, most);
    }
    return number;
}

bool cli_parse_decimal(const char *text, double *number) {
    return hr_parse_decimal(text, number) && *number >= 0;
}

double cli_decimal(const char *what, const char *text) {
    double number;
    if (!cli_parse_decimal(text, &number)) {
        cli_fail_usage("%s is \"%s\"; it must be a number, 0 or more, such as 2 or 0.5", what,
                       text);
    }
    return number;
}

double cli_positive(const cli_arguments *arguments, const char *option, double otherwise) {
    const char *text = cli_value(arguments, option + strlen("--"));
    double number = text ? cli_decimal(option, text) : otherwise;
    if (text && (number < 0.001 || number > 1e9)) {
        cli_fail_usage("%s is \"%s\"; it must be from 0.001 to 1000000000", option, text);
    }
    return number;
}
