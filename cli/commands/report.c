#include "cli.h"
#include "format/file.h"

static const cli_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "write the page to FILE, atomically"},
    {0},
};

static int run(const cli_arguments *arguments) {
    if (!cli_flag(arguments, "output")) {
        cli_fail_usage("say where the page goes, with -o FILE.html (or -o - for stdout)");
    }
    const char *path = cli_output_path(arguments);
    hashring *rings[2] = {NULL, NULL};
    const char *names[2] = {NULL, NULL};
    for (size_t i = 0; i < arguments->operand_count; i++) {
        cli_protect_input(arguments->operands[i], path);
        rings[i] = cli_read_ring(arguments->operands[i], NULL);
        names[i] = cli_file_name(arguments->operands[i]);
    }
    hashring_error error;
    char *page = hashring_named_report(rings[0], names[0], rings[1], names[1], &error);
    cli_require(page, &error);
    if (path) {
        cli_require(hr_save_string(page, path, &error) == HASHRING_OK, &error);
    } else {
        fputs(page, stdout);
        hashring_string_free(page);
    }
    hashring_free(rings[0]);
    hashring_free(rings[1]);
    return EXIT_SUCCESS;
}

const cli_command cli_report = {
    .name = "report",
    .summary = "draw a ring, or a change, as an HTML page",
    .operands = "RING [NEW] -o FILE.html",
    .least_operands = 1,
    .most_operands = 2,
    .details =
        "Writes one self-contained page, with no scripts: the ring as a circle, each node's\n"
        "share by zone and, given a second ring, who sends how much to whom.\n",
    .examples = "  hashring report ring.yaml -o ring.html\n"
                "  hashring report ring.yaml next.yaml -o change.html\n",
    .options = {options},
    .run = run,
};
