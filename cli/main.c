// Finds the command and runs it.
#include "cli.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

static const cli_command *const commands[] = {
    &cli_new,    &cli_import,    &cli_add,     &cli_set,    &cli_remove, &cli_pin,
    &cli_unpin,  &cli_rebalance, &cli_lookup,  &cli_stats,  &cli_plan,   &cli_compare,
    &cli_report, &cli_migrate,   &cli_publish, &cli_follow, &cli_fleet,
};

static void print_overview(FILE *out) {
    fputs("Usage: hashring COMMAND [ARGUMENTS]\n\n"
          "Says which node owns a key and what moves when a cluster changes, and moves it.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < COUNT(commands); i++) {
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs(
        "\nExamples:\n"
        "  hashring new cache-1 cache-2 cache-3 -o ring.yaml\n"
        "  hashring lookup ring.yaml user:42\n"
        "  hashring add ring.yaml cache-4 -o next.yaml\n"
        "  hashring plan ring.yaml next.yaml\n\n"
        "`hashring COMMAND --help` has the details, and `hashring --version` the version.\n"
        "A file argument of - is stdin. A ring can also be a pool's URL, etcd://HOST:PORT/POOL.\n",
        out);
}

static const cli_command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            return commands[i];
        }
    }
    cli_fail_usage("unknown %s \"%s\"", name[0] == '-' ? "option" : "command", name);
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *first = argv[1];
    if (strcmp(first, "--version") == 0) {
        printf("hashring %s\n", hashring_version());
    } else if (strcmp(first, "--complete") == 0 && argc > 3) {
        cli_complete(commands, COUNT(commands), argv[2], argv[3], argv[4]);
    } else if (strcmp(first, "help") == 0 && argc > 2) {
        cli_print_help(find_command(argv[2]));
    } else if (strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 ||
               strcmp(first, "-h") == 0) {
        print_overview(stdout);
    } else {
        const cli_command *command = find_command(first);
        cli_arguments arguments = cli_parse(command, argc - 1, argv + 1);
        return command->run(&arguments);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
#ifdef __GLIBC__
    // Reusing the scratch memory of one step in the next spares a large ring many page faults.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
    int status = run(argc, argv);
    cli_flush();
    cli_free_kept();
    return status;
}
