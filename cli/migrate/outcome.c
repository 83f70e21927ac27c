// How every run ends: what happened, which ring the clients must use, and what to run next.
#include "command.h"

static void print_summary(FILE *out, const migration *run, const migrate_result *result) {
    const migrate_options *given = &run->options;
    if (given->assumed) {
        fprintf(out, "Assumed %s. ", given->ring_names[given->assumed == RING_NEW]);
    }
    if (given->rescues) {
        fprintf(out, "Rescued %s. ", counted(result->copied, "value", "values").text);
    }
    if (given->dry_run) {
        fprintf(out, "A cleanup would delete %s. Nothing was changed.",
                counted(run->removable, "old copy", "old copies").text);
    } else if (given->discards) {
        fprintf(out, "Deleted %s.", counted(result->removed, "value", "values").text);
    } else if (given->mode == MODE_CLEANUP) {
        fprintf(out, "Deleted %s.", counted(result->removed, "old copy", "old copies").text);
    } else if (given->mode == MODE_ABORT) {
        fprintf(out, "Deleted %s.", counted(result->removed, "copy", "copies").text);
    } else if (given->mode == MODE_APPLY && result->committed) {
        fprintf(out, "Committed, after copying %s in %.1f s",
                counted(result->copied, "value", "values").text, result->seconds);
        fprintf(out,
                run->url                     ? "; the moving keys were held for %.0f ms."
                : result->outage_seconds > 0 ? "; %.0f ms passed from stop to start."
                                             : ".",
                result->outage_seconds * 1000);
    } else if (result->estimated_outage_seconds > 0 && run->url) {
        fprintf(out,
                "The checks passed, and nothing was changed. Expect the moving keys to be held for "
                "about %.0f ms, plus the time that the slowest client takes to acknowledge.",
                result->estimated_outage_seconds * 1000);
    } else if (result->estimated_outage_seconds > 0 && !given->memcached) {
        fprintf(out,
                "The checks passed, and nothing was changed. Expect an outage of about %.0f ms, "
                "plus the time that your stop and start commands take.",
                result->estimated_outage_seconds * 1000);
    } else if (result->estimated_outage_seconds > 0) {
        fputs("The checks passed, and nothing was changed.", out);
        fputs(given->best_effort ? "" : " The outage will last as long as the copy.", out);
    } else {
        static const char *const phases[] = {
            [UNMARKED] = "No migration between these rings is under way.",
            [COPYING] = "The migration has begun, and is not committed.",
            [COMMITTED] = "The migration is committed.",
            [DONE] = "The migration has ended."};
        fputs(phases[result->phase], out);
    }
}

static void print_kept(FILE *out, const migration *run, const migrate_result *result) {
    static const char *const reasons[] = {
        [KIND_OLD] = "old: the new owner cannot be shown to have its copy",
        [KIND_EARLY] = "early: written by the new ring before the commit, or left by a run that "
                       "was cut short",
        [KIND_LATE] = "late: written by the old ring after the commit, or left by a run that was "
                      "cut short"};
    for (migrate_kind kind = KIND_OLD; kind < KIND_COUNT; kind++) {
        if (result->kept[kind]) {
            fprintf(out, "%s %s as %s.\n", run->options.dry_run ? "It would keep" : "Kept",
                    counted(result->kept[kind], "value", "values").text, reasons[kind]);
        }
    }
}

static void print_client_ring(FILE *out, const migration *run, const migrate_result *result) {
    const char *const *names = run->options.ring_names;
    if (run->url) {
        static const char *const rings[] = {[RING_UNKNOWN] = "",
                                            [RING_OLD] = ", which gives them the old ring",
                                            [RING_NEW] = ", which gives them the new ring",
                                            [RING_IN_DOUBT] =
                                                "; it is in doubt which ring is right"};
        fprintf(out, "Clients must go on following the pool%s.", rings[result->client_ring]);
        return;
    }
    if (result->client_ring == RING_OLD || result->client_ring == RING_NEW) {
        fprintf(out, "Clients must use %s.", names[result->client_ring == RING_NEW]);
    } else if (result->client_ring == RING_IN_DOUBT) {
        fprintf(out, "It is in doubt whether clients must use %s or %s.", names[OLD], names[NEW]);
    } else {
        fputs("Clients must stay on the ring that they use now.", out);
    }
    if (result->left_stopped) {
        fputs(" They may be stopped, and the service down.", out);
    } else if (run->nothing_moves && result->client_ring == RING_OLD) {
        fprintf(out, " No key moves, so %s matches the data too.", names[NEW]);
    }
}

static void print_slots(FILE *out, const migration *run, const migrate_result *result) {
    const migrate_slots *slots = &result->slots;
    if (slots->moved || result->copied) {
        fprintf(out, "Moved %s and %s in %.1f s. ", counted(slots->moved, "slot", "slots").text,
                counted(result->copied, "key", "keys").text, result->seconds);
    } else if (result->outcome == OUTCOME_OK && run->options.mode == MODE_FORECAST) {
        fputs("The checks passed, and nothing was changed. ", out);
    }
    if (result->phase == DONE) {
        fprintf(out, "The cluster matches %s.\n", run->options.ring_names[NEW]);
    } else if (result->phase == COPYING) {
        fprintf(out, "%s yet to move, of which %s open.\n",
                counted(slots->left, "slot has", "slots have").text,
                slots->open ? counted(slots->open, "is", "are").text : "none are");
    }
    if (result->kept[KIND_EARLY]) {
        fprintf(out,
                "Kept %s of keys that were on both nodes, as after a failover. Clients have "
                "the old owner's.\n",
                counted(result->kept[KIND_EARLY], "value", "values").text);
    }
}

static void print_conclusion(FILE *out, const migration *run, const migrate_result *result) {
    static const char *const failures[] = {[OUTCOME_FAILED] = "Failed. Nothing was changed.",
                                           [OUTCOME_REFUSED] = "Refused. Nothing was changed.",
                                           [OUTCOME_ABORTED] = "Aborted safely, before the commit.",
                                           [OUTCOME_NEEDS_ATTENTION] = "This needs attention."};
    bool is_cluster = run->options.is_cluster;
    if (json_array_size(json_object_get(run->document, "problems"))) {
        bool is_partial = is_cluster && result->outcome == OUTCOME_ABORTED;
        fprintf(out, "%s\n", is_partial ? "Stopped safely." : failures[result->outcome]);
    } else if (!is_cluster) {
        print_summary(out, run, result);
        fputc('\n', out);
    }
    if (is_cluster) {
        print_slots(out, run, result);
    } else {
        print_kept(out, run, result);
        print_client_ring(out, run, result);
        fputc('\n', out);
    }
    fputs("Next: ", out);
    print_next_step(out, run, result);
    fputc('\n', out);
}

static void set_seconds(json_t *document, const char *name, double seconds) {
    if (seconds > 0) {
        cli_json_set(document, name, json_real(seconds));
    }
}

static void print_document(migration *run, const migrate_result *result) {
    static const char *const modes[] = {"check", "status", "apply", "cleanup", "abort", "none"};
    static const char *const rings[] = {"unknown", "old", "new", "in doubt"};
    static const char *const outcomes[] = {"ok", "failed", "refused", "aborted", "needs attention"};
    char next[16384] = "";
    FILE *out = fmemopen(next, sizeof next - 1, "w");
    if (out) {
        print_next_step(out, run, result);
        fclose(out);
    }
    json_t *document =
        cli_json("{ss ss ss ss so sb sI sI sI sf}", "mode", modes[run->options.mode], "outcome",
                 outcomes[result->outcome], "truth", rings[result->client_ring], "phase",
                 migrate_phase_names[result->phase], "next", printable(next), "left_stopped",
                 result->left_stopped, "copied", (json_int_t)result->copied, "sealed",
                 (json_int_t)result->sealed, "removed", (json_int_t)result->removed, "seconds",
                 result->seconds);
    set_seconds(document, "gap_seconds", result->outage_seconds);
    if (!run->options.memcached || run->options.best_effort) {
        set_seconds(document, "estimated_gap_seconds", result->estimated_outage_seconds);
    }
    set_seconds(document, "seal_seconds", result->seal_seconds);
    if (result->surveyed) {
        cli_json_set(document, "strays", json_integer((json_int_t)run->strays));
    }
    if (run->options.mode == MODE_CLEANUP) {
        cli_json_set(document, "removable", json_integer((json_int_t)run->removable));
    }
    if (run->options.is_cluster && result->phase != UNMARKED) {
        cli_json_set(document, "slots",
                     cli_json("{sI sI sI}", "moved", (json_int_t)result->slots.moved, "left",
                              (json_int_t)result->slots.left, "open",
                              (json_int_t)result->slots.open));
    }
    json_object_update(document, run->document);
    cli_json_print_after_list(&run->kept, document);
}

int conclude(migration *run, const migrate_result *result) {
    static const int statuses[] = {[OUTCOME_OK] = 0,
                                   [OUTCOME_FAILED] = 1,
                                   [OUTCOME_REFUSED] = 3,
                                   [OUTCOME_ABORTED] = 4,
                                   [OUTCOME_NEEDS_ATTENTION] = 5};
    bool is_ok = result->outcome == OUTCOME_OK;
    cli_end_progress();
    if (run->json) {
        print_document(run, result);
    }
    print_held_tables(run);
    if (run->has_listed_kept) {
        putchar('\n');
    }
    fflush(stdout);
    if (!is_ok || !run->json) {
        print_conclusion(is_ok ? stdout : stderr, run, result);
    }
    // A lost report must not turn the status of what was done to the servers into a plain failure.
    if (!is_ok || (run->options.mode != MODE_FORECAST && run->options.mode != MODE_STATUS)) {
        fflush(stdout);
        clearerr(stdout);
    }
    return statuses[result->outcome];
}
