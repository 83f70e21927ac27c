#include "check_limits.h"

#include <math.h>

cli_limits cli_read_limits(const cli_arguments *arguments) {
    const char *moved = cli_value(arguments, "max-moved");
    const char *load = cli_value(arguments, "max-load");
    cli_limits limits = {INFINITY, load ? cli_decimal("--max-load", load) : INFINITY};
    // A percentage, such as 25, would let every plan pass.
    if (moved && (!cli_parse_decimal(moved, &limits.moved) || limits.moved > 1)) {
        cli_fail_usage("--max-moved is \"%s\"; it must be a fraction from 0 to 1, such as 0.25",
                       moved);
    }
    return limits;
}

// Shares are long sums, so an exact quarter can come out a last bit over 0.25.
static bool is_past(double figure, double limit) {
    return figure > limit * (1 + 1e-9);
}

int cli_check_limits(cli_limits limits, double moved, double peak_to_mean) {
    bool moves_too_much = is_past(moved, limits.moved);
    bool is_overloaded = is_past(peak_to_mean, limits.load);
    bool is_empty = peak_to_mean == 0 && isfinite(limits.load);
    cli_flush();
    if (moves_too_much) {
        fprintf(stderr, "hashring: %.10g of the copies move, which is past --max-moved %.10g\n",
                moved, limits.moved);
    }
    if (is_overloaded) {
        fprintf(stderr, "hashring: peak-to-mean is %.10g, which is past --max-load %.10g\n",
                peak_to_mean, limits.load);
    }
    if (is_empty) {
        fputs("hashring: no node with a weight holds anything, so --max-load is not met\n", stderr);
    }
    return moves_too_much || is_overloaded || is_empty ? EXIT_PAST_LIMIT : EXIT_SUCCESS;
}
