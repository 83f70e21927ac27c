// The C side of the benchmark; scripts/bench runs all of it.
#include "bench.h"

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } sections[] = {{"ring", bench_ring},       {"lookups", bench_lookups},
                    {"peers", bench_peers},     {"balanced", bench_balanced},
                    {"threads", bench_threads}, {"bounded", bench_bounded},
                    {"qsort", bench_qsort}};
    if (argc > 2 && strcmp(argv[1], "survey") == 0) {
        bench_survey(argv + 2, (size_t)argc - 2);
        return EXIT_SUCCESS;
    }
    if (argc == 3 && strcmp(argv[1], "rivals") == 0) {
        bench_rivals(argv[2]);
        return EXIT_SUCCESS;
    }
    if (argc == 4 && strcmp(argv[1], "leases") == 0) {
        bench_leases(argv[2], argv[3]);
        return EXIT_SUCCESS;
    }
    if (argc == 3 && strcmp(argv[1], "routing") == 0) {
        bench_routing(argv[2]);
        return EXIT_SUCCESS;
    }
    if (argc == 5 && strcmp(argv[1], "followers") == 0) {
        bench_followers(argv[2], argv[3], strtoul(argv[4], NULL, 10));
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; argc == 2 && i < HR_COUNT(sections); i++) {
        if (strcmp(argv[1], sections[i].name) == 0) {
            sections[i].run();
            return EXIT_SUCCESS;
        }
    }
    fputs("Usage: hashring-bench ring|lookups|peers|balanced|threads|bounded|qsort\n"
          "       hashring-bench rivals LIBRARY\n"
          "       hashring-bench leases COMMIT LIBRARY\n"
          "       hashring-bench survey RING...\n"
          "       hashring-bench routing URL\n"
          "       hashring-bench followers URL NAME COUNT\n",
          stderr);
    return 2;
}
