#include "check_limits.h"

#include "base/text.h"

#include <math.h>

cli_limits cli_read_limits(const cli_arguments *arguments) {
    const char *moved = cli_value(arguments, "max-moved");
    const char *load = cli_value(arguments, "max-load");
    cli_limits limits = {INFINITY, INFINITY};
    if (load && !cli_parse_decimal(load, &limits.load)) {
        cli_fail_usage("--max-load is \"%s\"; it must be a peak-to-mean, such as 1.1", load);
    }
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

// `doubt` is why the figures could hide a bad change, or NULL.
static int check(cli_limits limits, double moved, double peak_to_mean, const char *doubt) {
    bool moves_too_much = is_past(moved, limits.moved);
    bool is_overloaded = is_past(peak_to_mean, limits.load);
    doubt = peak_to_mean == 0 ? "no node with a weight holds anything" : doubt;
    bool is_doubtful = doubt && (isfinite(limits.moved) || isfinite(limits.load));
    cli_flush();
    if (moves_too_much) {
        fprintf(stderr, "hashring: %.10g of the copies move, which is past --max-moved %.10g\n",
                moved, limits.moved);
    }
    if (is_overloaded) {
        fprintf(stderr, "hashring: peak-to-mean is %.10g, which is past --max-load %.10g\n",
                peak_to_mean, limits.load);
    }
    if (is_doubtful) {
        fprintf(stderr, "hashring: the limits are not met, because %s\n", doubt);
    }
    return moves_too_much || is_overloaded || is_doubtful ? EXIT_PAST_LIMIT : EXIT_SUCCESS;
}

static const char *why_keys_are_needed(const hashring *before, const hashring *after) {
    if (hashring_can(before, HASHRING_SPLITTING) || hashring_can(after, HASHRING_SPLITTING)) {
        return "a range ring can be judged only on real keys; give them with --keys";
    }
    return hr_equal(hashring_get_config(before)->hash_tag, hashring_get_config(after)->hash_tag)
               ? NULL
               : "a change of hash tag can be judged only on real keys; give them with --keys";
}

int cli_check_stats(cli_limits limits, const hashring *ring, const hashring_stats *stats) {
    const char *doubt =
        stats->method == HASHRING_GIVEN_KEYS ? NULL : why_keys_are_needed(ring, ring);
    return check(limits, 0, stats->peak_to_mean,
                 stats->unowned > 0 ? "some keys have no owner" : doubt);
}

int cli_check_plan(cli_limits limits, const hashring *before, const hashring *after,
                   const hashring_plan *plan) {
    const char *doubt =
        plan->method == HASHRING_GIVEN_KEYS ? NULL : why_keys_are_needed(before, after);
    return check(limits, plan->moved, plan->peak_to_mean_after,
                 plan->orphaned > 0 ? "some keys lose their owner" : doubt);
}
