// How every run ends: what happened, which ring holds the truth, and what to run next.
#include "migration.h"

#include <ctype.h>

typedef enum { DONE, FAILED, REFUSED = 3, ABORTED, NEEDS_ATTENTION } exit_status;

static exit_status status_of(const migration *run) {
    run_mode mode = run->settings.mode;
    if (!run->failed) {
        return DONE;
    }
    bool unfinished = run->phase == COMMITTED &&
                      (mode == APPLY || (mode == CLEANUP && (!run->refused || run->removed)));
    if (run->needs_attention || unfinished || run->truth == TRUTH_IN_DOUBT) {
        return NEEDS_ATTENTION;
    }
    return run->changed_servers ? ABORTED : run->refused ? REFUSED : FAILED;
}

static void print_argument(FILE *out, const char *text) {
    bool is_plain = *text;
    for (const char *at = text; *at; at++) {
        is_plain = is_plain && (isalnum((unsigned char)*at) || strchr("_-./:,+=", *at));
    }
    fputs(is_plain ? " " : " '", out);
    for (; *text; text++) {
        fprintf(out, *text == '\'' ? "'\\%c'" : "%c", *text);
    }
    fputs(is_plain ? "" : "'", out);
}

static void print_command(FILE *out, const settings *given, const char *options) {
    fputs("hashring migrate", out);
    print_argument(out, given->paths[OLD]);
    print_argument(out, given->paths[NEW]);
    fputs(given->memcached ? " --memcached" : "", out);
    if (given->database_given && !given->database_is_imported) {
        fprintf(out, " --db %u", given->database);
    }
    if (given->auth_file && given->password) {
        fputs(" --auth-file", out);
        print_argument(out, given->auth_file);
    }
    fprintf(out, " %s", options);
}

static void print_truth(FILE *out, const migration *run) {
    const char *const *paths = run->settings.paths;
    switch (run->truth) {
    case TRUTH_OLD:
        fprintf(out, "OLD (%s) holds the truth.", paths[OLD]);
        if (run->surveyed && run->phase == UNMARKED && !add_up(run).moving.keys) {
            fputs(" No key moves, so NEW matches the data too.", out);
        }
        break;
    case TRUTH_NEW:
        fprintf(out, "NEW (%s) holds the truth.", paths[NEW]);
        break;
    case TRUTH_SPLIT:
        fprintf(out, "OLD (%s) holds the truth, except for what clients have written by NEW (%s).",
                paths[OLD], paths[NEW]);
        break;
    case TRUTH_IN_DOUBT:
        fputs(
            "No server acknowledged the commit. If one stored it NEW holds the truth, and if none "
            "did OLD does.",
            out);
        break;
    case TRUTH_UNKNOWN:
        fputs(run->surveyed ? "Neither ring matches all the data. The ring that the clients use "
                              "still holds the truth."
                            : "The ring that held the truth still does: OLD, unless a migration "
                              "from it has been committed.",
              out);
        break;
    }
}

static void print_remedy(FILE *out, const migration *run) {
    const settings *given = &run->settings;
    if (run->remedy) {
        fputs(run->remedy, out);
    } else if (run->truth == TRUTH_IN_DOUBT) {
        fputs("keep the clients stopped until every server answers, then start the ring named by: ",
              out);
        print_command(out, given, "--status");
    } else if (run->truth == TRUTH_SPLIT) {
        fputs("put every client back on OLD, and rescue by hand what they wrote by NEW, since the "
              "purge deletes it; then run the same command again",
              out);
    } else if (run->clients_stopped && run->truth == TRUTH_OLD) {
        fputs("the service may be down: start the clients on OLD, never on NEW. Then fix the cause "
              "and run the same command again",
              out);
    } else if (run->phase == COMMITTED && given->mode == APPLY) {
        fputs(run->clients_stopped ? "the service may be down: start"
                                   : "fix the cause, and start or keep",
              out);
        fputs(" the clients on NEW, never on OLD; running the same command again only starts "
              "them. Then run: ",
              out);
        print_command(out, given, "--cleanup");
    } else if (run->phase == COPYING && given->mode == APPLY) {
        fputs("fix the cause and run the same command again, or give up with: ", out);
        print_command(out, given, "--abort");
    } else {
        fputs("fix the cause and run the same command again", out);
    }
}

static void print_next_step(FILE *out, const migration *run) {
    const settings *given = &run->settings;
    if (run->has_rival) {
        fputs("wait for the run that is under way", out);
    } else if (run->phase == COMMITTED) {
        bool started = given->mode == APPLY && !given->offline;
        fputs(started ? "" : "see that the clients run on NEW, then: ", out);
        print_command(out, given, "--cleanup");
    } else if (run->truth == TRUTH_NEW) {
        fputs("nothing; the migration is complete", out);
    } else if (given->mode == ABORT) {
        fputs("nothing; keep the clients on OLD", out);
    } else if (run->truth == TRUTH_UNKNOWN && !given->drop_strays) {
        fputs("compare OLD with the clients' configuration", out);
    } else {
        fputs(run->phase == COPYING ? "keep or start the clients on OLD; then --abort, or: " : "",
              out);
        print_command(out, given,
                      given->memcached ? "--apply --offline" : "--apply --stop CMD --start CMD");
        fputs(given->drop_strays ? " --drop-strays" : "", out);
    }
}

static void print_summary(FILE *out, const migration *run) {
    static const char *const failures[] = {[FAILED] = "Failed. Nothing was changed.",
                                           [REFUSED] = "Refused. Nothing was changed.",
                                           [ABORTED] = "Aborted safely, before the commit.",
                                           [NEEDS_ATTENTION] = "This needs attention."};
    run_mode mode = run->settings.mode;
    if (run->failed) {
        fputs(failures[status_of(run)], out);
    } else if (mode == APPLY && run->surveyed) {
        fprintf(out, "Committed, after %s copies in %.1f s", cli_count(run->copied).text,
                cli_now() - run->began);
        fprintf(out, run->gap > 0 ? "; %.0f ms passed from stop to start." : ".", run->gap * 1000);
    } else if (mode == CLEANUP || mode == ABORT) {
        fprintf(out, "Removed %s %s.", cli_count(run->removed).text,
                mode == CLEANUP ? "old copies" : "copies");
    } else if (run->phase == COMMITTED) {
        fputs("The migration is committed.", out);
    } else if (mode == CHECK) {
        fputs("The checks passed. Nothing was changed.", out);
    } else {
        fputs(run->phase == COPYING ? "The migration has begun, and is not committed."
                                    : "No migration between these rings is under way.",
              out);
    }
}

typedef void printer(FILE *out, const migration *run);

static void set_text(json_t *document, const char *name, printer *print, const migration *run) {
    char text[16384] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    if (out) {
        print(out, run);
        fclose(out);
    }
    cli_json_set(document, name, printable(text));
}

static void print_document(const migration *run, printer *print_next) {
    static const char *const modes[] = {"check", "apply", "cleanup", "status", "abort"};
    static const char *const truths[] = {"unknown", "old", "new", "split", "in doubt"};
    static const char *const outcomes[] = {[DONE] = "ok",
                                           [FAILED] = "failed",
                                           [REFUSED] = "refused",
                                           [ABORTED] = "aborted",
                                           [NEEDS_ATTENTION] = "needs attention"};
    json_t *document = cli_json(
        "{ss ss ss sb sO sO sI sI sf}", "mode", modes[run->settings.mode], "outcome",
        outcomes[status_of(run)], "truth", truths[run->truth], "left_stopped", run->clients_stopped,
        "problems", run->problems, "warnings", run->warnings, "copied", (json_int_t)run->copied,
        "removed", (json_int_t)run->removed, "seconds", cli_now() - run->began);
    if (run->gap > 0) {
        cli_json_set(document, "gap_seconds", json_real(run->gap));
    }
    set_text(document, "next", print_next, run);
    describe_findings(run, document);
    cli_json_print(document);
}

int conclude(migration *run) {
    printer *print_next = run->failed ? print_remedy : print_next_step;
    cli_end_progress();
    if (run->settings.json) {
        print_document(run, print_next);
    }
    fflush(stdout);
    for (size_t i = 0; i < json_array_size(run->problems); i++) {
        fprintf(stderr, "hashring: %s\n", json_string_value(json_array_get(run->problems, i)));
    }
    if (run->failed || !run->settings.json) {
        FILE *out = run->failed ? stderr : stdout;
        print_summary(out, run);
        fputs("\n", out);
        print_truth(out, run);
        fputs("\nNext: ", out);
        print_next(out, run);
        fputs("\n", out);
    }
    // A lost report must not turn the status of what was done to the servers into a plain failure.
    if (run->changed_servers || run->removed || run->failed) {
        fflush(stdout);
        clearerr(stdout);
    }
    return (int)status_of(run);
}
