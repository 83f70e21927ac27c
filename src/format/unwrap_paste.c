// Prompts and code fences cut a paste into sections. Those with a sign of the format are kept, less
// the prose at their two ends. Every other line is emptied, so line numbers stay as they are.
#include "format/unwrap.h"

#include <fnmatch.h>

typedef enum { BLANK, FENCE, PROMPT, NOISE, ELISION, PROSE, CONTENT } line_kind;

typedef struct {
    const hr_draft *draft;
    const hr_outline *outline;
    size_t margin; // the first line's indentation: prompts and prose have no more
    bool has_margin, in_fence, in_manifest;
} scanner;

// From its first to its last line of content.
typedef struct {
    size_t first, last;
    bool has_sign, in_fence;
} section;

typedef struct {
    section *items;
    size_t count, capacity;
    bool is_paste; // or else it is the peer's own file, in which even a blank line may matter
} section_list;

bool hr_has_sign(const hr_outline *outline, hr_word text) {
    for (const char *const *sign = outline->signs; *sign; sign++) {
        bool needs_digit = hr_ends_with(*sign, "#");
        size_t length = strlen(*sign) - needs_digit;
        const char *end = text.text + text.length;
        for (const char *at = text.text; (at = memmem(at, (size_t)(end - at), *sign, length));) {
            at += length;
            if (!needs_digit || (at < end && *at >= '0' && *at <= '9')) {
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
    static const char *const openings[] = {"\xE2\x9D\xAF*", "\xE2\x9E\x9C*", "==> * <==", "----",
                                           "BinaryData",    "Events:  *",    NULL};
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
    bool found = !strstr(text, ": ") && matches_any(text, globs);
    *end = kept;
    return found;
}

static line_kind kind_of_prose(const hr_outline *outline, const char *text, hr_word whole) {
    static const char *const headings[] = {"[ABCDEFGHIJKLMNOPQRSTUVWXYZ*`]*",
                                           "===*",
                                           "-----*",
                                           "*.yml",
                                           "*.yaml",
                                           "*.json",
                                           "*.conf",
                                           "*.servers",
                                           "*.txt",
                                           NULL};
    const char *space = strchr(text, ' ');
    bool is_key = text[strcspn(text, " ") - 1] == ':';
    if (strchr("#\"'[", *text) || hr_starts_with(text, "- ") || (is_key && space)) {
        return CONTENT;
    }
    if (is_key) {
        return outline->syntax == HR_YAML ? CONTENT : PROSE;
    }
    bool is_like_row = text[strcspn(text, " \t0123456789")] >= '0' || strchr(text, '#');
    if (space && !is_like_row && strchr(":.?!", whole.text[whole.length - 1])) {
        return PROSE;
    }
    if (hr_has_sign(outline, whole)) {
        return CONTENT;
    }
    bool is_wordy = space && strchr(space + 1, ' ') && !strpbrk(text, "0123456789");
    bool is_setting = !space && text[0] != '=' && strchr(text, '=');
    return (is_wordy || matches_any(text, headings)) && !is_setting ? PROSE : CONTENT;
}

static size_t next_indentation(const hr_draft *draft, hr_line line) {
    if (!hr_next_line(draft, &line)) {
        return 0;
    }
    hr_word text = hr_trim((hr_word){line.text, line.length});
    return text.length ? (size_t)(text.text - line.text) : 0;
}

// Most lines of a large file, which need no closer look.
static bool is_nested(const scanner *scan, const hr_line *line) {
    size_t at = 0;
    while (at < line->length && line->text[at] == ' ') {
        at++;
    }
    const char *text = line->text + at;
    return scan->has_margin && at > scan->margin && at + 2 < line->length &&
           ((*text >= 'a' && *text <= 'z') || *text == '"' || (*text == '-' && text[1] == ' '));
}

static line_kind kind_of(scanner *scan, const hr_line *line) {
    if (is_nested(scan, line)) {
        return CONTENT;
    }
    hr_word whole = hr_trim((hr_word){line->text, line->length});
    size_t indentation = (size_t)(whole.text - line->text);
    char text[160];
    size_t length = HR_MIN(whole.length, sizeof text - 1);
    if (length == 0) {
        return BLANK;
    }
    memcpy(text, whole.text, length);
    text[length] = '\0';
    if ((hr_starts_with(text, "```") || hr_starts_with(text, "~~~")) &&
        (scan->in_fence || !scan->in_manifest)) {
        scan->in_fence = !scan->in_fence;
        scan->has_margin = scan->in_manifest = false;
        return FENCE;
    }
    if (is_elision(text)) {
        return ELISION;
    }
    if (is_progress_meter(text)) {
        return NOISE;
    }
    scan->margin = scan->has_margin ? HR_MIN(scan->margin, indentation) : indentation;
    scan->has_margin = true;
    scan->in_manifest |= hr_starts_with(text, "apiVersion:");
    if (indentation > scan->margin || strchr(";{}", whole.text[whole.length - 1])) {
        return CONTENT;
    }
    if (is_noise(text)) {
        return NOISE;
    }
    if (is_prompt(text)) {
        return PROMPT;
    }
    bool is_yaml_key = scan->outline->syntax == HR_YAML && whole.text[whole.length - 1] == ':' &&
                       next_indentation(scan->draft, *line) > indentation;
    return is_yaml_key || strpbrk(text, ";{}") ? CONTENT
                                               : kind_of_prose(scan->outline, text, whole);
}

static bool find_sections(const hr_draft *draft, const hr_outline *outline, section_list *found) {
    scanner scan = {.draft = draft, .outline = outline};
    section current = {0};
    for (hr_line line = {0};;) {
        bool has_line = hr_next_line(draft, &line);
        line_kind kind = has_line ? kind_of(&scan, &line) : PROMPT;
        found->is_paste |= has_line && kind != CONTENT && kind != BLANK;
        if (kind == CONTENT) {
            current.first = current.first ? current.first : line.number;
            current.last = line.number;
            current.in_fence = scan.in_fence;
            // A Secret shows no other sign until it is decoded.
            current.has_sign = current.has_sign || scan.in_manifest ||
                               hr_has_sign(outline, (hr_word){line.text, line.length});
        } else if (kind == FENCE || kind == PROMPT) {
            if (current.has_sign && !HR_RESERVE(found->items, found->capacity, found->count + 1)) {
                return false;
            }
            if (current.has_sign) {
                found->items[found->count++] = current;
            }
            current = (section){0};
        }
        if (!has_line) {
            return true;
        }
    }
}

// Prose about a configuration uses its words too. But rows that fell out of a fence are damage.
static void prefer_fenced(section_list *sections) {
    size_t count = 0;
    for (size_t i = 0; i < sections->count; i++) {
        if (sections->items[i].in_fence) {
            sections->items[count++] = sections->items[i];
        }
    }
    sections->count = count ? count : sections->count;
}

// One that is indented continues what is above it.
static bool note_elision(hr_draft *draft, const hr_line *line, size_t last_content) {
    if (!HR_RESERVE(draft->elisions, draft->elision_capacity, draft->elision_count + 1)) {
        return false;
    }
    bool is_indented = strchr(" \t", line->text[0]);
    draft->elisions[draft->elision_count++] =
        (hr_elision){line->number, is_indented ? last_content : line->number};
    return true;
}

static hashring_status keep_sections(hr_draft *draft, const hr_outline *outline,
                                     section_list sections, hashring_error *error) {
    scanner scan = {.draft = draft, .outline = outline};
    hr_text kept = {0};
    size_t next = 0;
    size_t last_content = 0;
    bool may_be_cut = false; // an elision here is next to what is kept
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        line_kind kind = kind_of(&scan, &line);
        bool is_break = kind == FENCE || kind == PROMPT;
        next += next < sections.count && line.number > sections.items[next].last;
        bool is_inside = !sections.count || // then the importer says what is wrong
                         (next < sections.count && line.number >= sections.items[next].first);
        may_be_cut = !is_break && (may_be_cut || is_inside);
        last_content = kind == CONTENT ? line.number : last_content;
        if (kind == ELISION && (may_be_cut || outline->syntax == HR_LISTING)) {
            kept.failed |= !note_elision(draft, &line, last_content);
        }
        if (is_inside && !is_break && kind != NOISE && kind != ELISION && kind != BLANK) {
            size_t margin = outline->syntax == HR_LISTING ? scan.margin : 0;
            hr_text_append(&kept, line.text + margin, line.length - margin);
        } else {
            hr_text_puts(&kept, is_break && outline->syntax == HR_YAML ? "---\n" : "\n");
        }
    }
    return hr_draft_take_text(draft, kept, error);
}

hashring_status hr_unwrap_paste(hr_draft *draft, const hr_outline *outline, hashring_error *error) {
    section_list sections = {0};
    hashring_status status =
        find_sections(draft, outline, &sections) ? HASHRING_OK : hr_no_memory(error);
    if (outline->syntax != HR_LISTING) {
        prefer_fenced(&sections);
    } else if (status == HASHRING_OK && sections.count > 1) {
        status = hr_refuse_second_listing(sections.items[1].first, error);
    }
    if (status == HASHRING_OK && sections.is_paste) {
        status = keep_sections(draft, outline, sections, error);
    }
    free(sections.items);
    return status;
}
