#include "format/paste_lines.h"

#include <fnmatch.h>

static bool begins_line(const char *start, const char *at) {
    while (at > start && (at[-1] == ' ' || at[-1] == '\t')) {
        at--;
    }
    return at == start || at[-1] == '\n';
}

bool hr_has_sign(const hr_outline *outline, hr_word text) {
    for (const char *const *sign = outline->signs; *sign; sign++) {
        bool needs_digit = hr_ends_with(*sign, "#");
        size_t length = strlen(*sign) - needs_digit;
        const char *end = text.text + text.length;
        for (const char *at = text.text; (at = memmem(at, (size_t)(end - at), *sign, length));) {
            bool is_in_place = outline->syntax != HR_DIRECTIVES || begins_line(text.text, at);
            at += length;
            if (is_in_place && (!needs_digit || (at < end && *at >= '0' && *at <= '9'))) {
                return true;
            }
        }
    }
    return false;
}

static bool matches_any(const char *text, const char *const *globs) {
    for (; *globs; globs++) {
        bool may_match = strchr("*[\\", **globs) || **globs == *text;
        if (may_match && fnmatch(*globs, text, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_elision(const char *text) {
    static const char *const globs[] = {"...*",
                                        ". . .*",
                                        "\xE2\x80\xA6*",
                                        "[[(<]...*",
                                        "[[(<]\xE2\x80\xA6*",
                                        "[[(<]snip*",
                                        "[[(<]*truncated*[])>]",
                                        "[[(<]* omitted*[])>]",
                                        "[[(<]* more *[])>]",
                                        "--*snip*",
                                        "--More--*",
                                        NULL};
    return strchr(".[(<-\xE2", *text) && matches_any(text, globs);
}

static bool is_noise(const char *text) {
    static const char *const globs[] = {"Warning: *",
                                        "WARN*[]: ] *",
                                        "Note: *",
                                        "Defaulted container *",
                                        "Defaulting container *",
                                        "Unable to use a TTY*",
                                        "Picked up *",
                                        "cluster_*:[! ]*",
                                        "OpenJDK *",
                                        "Java HotSpot*",
                                        "Connection to * closed*",
                                        NULL};
    return matches_any(text, globs);
}

// curl's.
static bool is_progress_meter(const char *text) {
    return hr_starts_with(text, "% Total ") || hr_starts_with(text, "Dload ") ||
           strstr(text, "--:--:--");
}

// A prompt has up to three words, and ends in one of $ # % >.
static bool is_prompt(char *text) {
    static const char *const globs[] = {
        "[$%]",           "*@*[$#%>]",      "[/~]*[$#%]", "*:[0-9]*>",    "*:[/~]*[$#]",
        "*sh-[0-9]*[$#]", "(*) [$%]",       "PS *>",      "[A-Z]:\\\\*>", "redis*>",
        "cqlsh*>",        "not connected>", NULL};
    // Other ways to begin the output of a command: zsh themes, `tail` and `kubectl describe`.
    static const char *const openings[] = {
        "\xE2\x9D\xAF*", "\xE2\x9E\x9C*", "==> * <==",  "HTTP/[12]* [0-9][0-9][0-9]*",
        "----",          "BinaryData",    "Events:  *", NULL};
    if (matches_any(text, openings)) {
        return true;
    }
    char *end = text + strcspn(text, " ");
    for (int words = 1; words < 3 && *end && !strchr("$#%>", end[-1]); words++) {
        end += 1 + strcspn(end + 1, " ");
    }
    if (strchr("#\"'-", *text) || !strchr("$#%>", end[-1])) {
        return false;
    }
    char kept = *end;
    *end = '\0';
    const char *second = text + strcspn(text, " \t");
    bool is_row = *second && second[1] >= '0' && second[1] <= '9';
    bool found = !is_row && !strstr(text, ": ") && matches_any(text, globs);
    *end = kept;
    return found;
}

static bool is_prose(const hr_outline *outline, const char *text, hr_word whole) {
    static const char *const headings[] = {"[ABCDEFGHIJKLMNOPQRSTUVWXYZ*`]*",
                                           "===*",
                                           "-----*",
                                           "*.yml",
                                           "*.yaml",
                                           "*.json",
                                           "*.conf",
                                           "*.cfg",
                                           "*.servers",
                                           "*.txt",
                                           NULL};
    const char *space = strchr(text, ' ');
    bool is_key = text[strcspn(text, " ") - 1] == ':';
    if (strchr("#\"'[", *text) || hr_starts_with(text, "- ") || (is_key && space)) {
        return false;
    }
    if (is_key) {
        return outline->syntax != HR_YAML;
    }
    bool is_like_row = text[strcspn(text, " \t0123456789")] >= '0' || strchr(text, '#');
    if (space && strchr(is_like_row ? ":" : ":.?!", whole.text[whole.length - 1])) {
        return true;
    }
    if (hr_has_sign(outline, whole)) {
        return false;
    }
    bool is_wordy = outline->syntax != HR_DIRECTIVES && space && strchr(space + 1, ' ') &&
                    !strpbrk(text, "0123456789");
    bool is_setting = !space && text[0] != '=' && strchr(text, '=');
    return (is_wordy || matches_any(text, headings)) && !is_setting;
}

static size_t next_indentation(const hr_draft *draft, hr_line line) {
    if (!hr_next_line(draft, &line)) {
        return 0;
    }
    hr_word text = hr_trim((hr_word){line.text, line.length});
    return text.length ? (size_t)(text.text - line.text) : 0;
}

static bool is_run_on(const char *text) {
    static const char *const globs[] = {"*@*:[~/]*[$#]",
                                        "*@*:[~/]*[$#] *",
                                        "*\\[*@* *][$#]*",
                                        "*```",
                                        "*</pre>*",
                                        "*</code>*",
                                        NULL};
    return *text != '#' && strpbrk(text, "@`<") && matches_any(text, globs);
}

// Whether it could be masked or run on.
static bool ends_oddly(const hr_line *line) {
    hr_word text = hr_trim((hr_word){line->text, line->length});
    return text.length &&
           (strchr("*`>", text.text[text.length - 1]) || memchr(text.text, '@', text.length));
}

static hr_line_kind kind_of_content(hr_line_scanner *scan, const char *text, size_t indentation) {
    if (scan->outline->syntax == HR_YAML && indentation == scan->margin && strchr("{}", *text)) {
        bool is_next = hr_equal(text, "{") && !scan->in_object;
        scan->in_object = !hr_equal(text, "}");
        return is_next ? HR_NEXT_OBJECT : HR_CONTENT;
    }
    const char *mask = strstr(text, ": **");
    if (scan->outline->syntax == HR_YAML && mask && !mask[2 + strspn(mask + 2, "*")]) {
        return HR_MASKED;
    }
    return is_run_on(text) ? HR_RUN_ON : HR_CONTENT;
}

// `nodetool ring` ends with two spaces and no line feed, so the next prompt is indented.
static bool may_follow_nodetool(const hr_line_scanner *scan, size_t indentation) {
    return scan->outline->syntax == HR_LISTING && indentation == scan->margin + 2;
}

// Most lines of a large file, which need no closer look.
static bool is_nested(const hr_line_scanner *scan, const hr_line *line) {
    size_t at = 0;
    while (at < line->length && line->text[at] == ' ') {
        at++;
    }
    const char *text = line->text + at;
    return scan->has_margin && at > scan->margin && at + 2 < line->length && !ends_oddly(line) &&
           !may_follow_nodetool(scan, at) &&
           ((*text >= 'a' && *text <= 'z') || *text == '"' || (*text == '-' && text[1] == ' '));
}

hr_line_kind hr_kind_of_line(hr_line_scanner *scan, const hr_line *line) {
    if (is_nested(scan, line)) {
        return HR_CONTENT;
    }
    hr_word whole = hr_trim((hr_word){line->text, line->length});
    size_t indentation = (size_t)(whole.text - line->text);
    char text[160];
    size_t length = HR_MIN(whole.length, sizeof text - 1);
    if (length == 0) {
        return HR_BLANK;
    }
    memcpy(text, whole.text, length);
    text[length] = '\0';
    if ((hr_starts_with(text, "```") || hr_starts_with(text, "~~~")) &&
        (scan->in_fence || !scan->in_manifest)) {
        scan->in_fence = !scan->in_fence;
        scan->has_margin = scan->in_manifest = false;
        return HR_FENCE;
    }
    if (is_elision(text)) {
        return HR_ELISION;
    }
    if (is_progress_meter(text)) {
        return HR_NOISE;
    }
    scan->margin = scan->has_margin ? HR_MIN(scan->margin, indentation) : indentation;
    scan->has_margin = true;
    scan->in_manifest |= hr_starts_with(text, "apiVersion:");
    if (!scan->in_manifest && may_follow_nodetool(scan, indentation) && is_prompt(text)) {
        return HR_PROMPT;
    }
    bool is_directive = scan->outline->syntax == HR_DIRECTIVES && strchr(text, ' ') &&
                        !memchr(text, '@', strcspn(text, " ")) && hr_has_sign(scan->outline, whole);
    if (is_directive || indentation > scan->margin || strchr(";{}", whole.text[whole.length - 1])) {
        return kind_of_content(scan, text, indentation);
    }
    if (is_noise(text)) {
        return HR_NOISE;
    }
    if (is_prompt(text)) {
        return HR_PROMPT;
    }
    bool is_yaml_key = scan->outline->syntax == HR_YAML && whole.text[whole.length - 1] == ':' &&
                       next_indentation(scan->draft, *line) > indentation;
    return !is_yaml_key && !strpbrk(text, ";{}") && is_prose(scan->outline, text, whole)
               ? HR_PROSE
               : kind_of_content(scan, text, indentation);
}
