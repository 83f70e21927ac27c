// Prompts and code fences cut a paste into sections. Those with a sign of the format are kept, less
// the prose at their two ends. Every other line is emptied, so line numbers stay as they are.
#include "format/paste_lines.h"

typedef struct {
    size_t opening;     // the line of its prompt or fence, or 0
    size_t first, last; // of its content
    bool has_sign, in_fence;
} section;

typedef struct {
    section *items;
    size_t count, capacity;
    bool is_paste; // or else it is the peer's own file, in which even a blank line may matter
} section_list;

static bool find_sections(const hr_draft *draft, const hr_outline *outline, section_list *found) {
    hr_line_scanner scan = {.draft = draft, .outline = outline};
    section current = {0};
    for (hr_line line = {0};;) {
        bool has_line = hr_next_line(draft, &line);
        hr_line_kind kind = has_line ? hr_kind_of_line(&scan, &line) : HR_PROMPT;
        found->is_paste |= has_line && kind != HR_CONTENT && kind != HR_BLANK;
        if (kind >= HR_CONTENT) {
            current.first = current.first ? current.first : line.number;
            current.last = line.number;
            current.in_fence = scan.in_fence;
            // A Secret shows no other sign until it is decoded.
            current.has_sign = current.has_sign || scan.in_manifest ||
                               hr_has_sign(outline, (hr_word){line.text, line.length});
        } else if (kind == HR_FENCE || kind == HR_PROMPT) {
            if (current.has_sign && !HR_RESERVE(found->items, found->capacity, found->count + 1)) {
                return false;
            }
            if (current.has_sign) {
                found->items[found->count++] = current;
            }
            current = (section){.opening = line.number};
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

// One that is indented continues what is above it, as does any right under it but YAML's own "...".
static bool note_elision(hr_draft *draft, const hr_line *line, hr_line_kind kind,
                         size_t last_content) {
    if (!HR_RESERVE(draft->elisions, draft->elision_capacity, draft->elision_count + 1)) {
        return false;
    }
    bool ends_document = hr_word_is(hr_trim((hr_word){line->text, line->length}), "...");
    bool continues =
        strchr(" \t", line->text[0]) || (line->number == last_content + 1 && !ends_document);
    draft->elisions[draft->elision_count++] =
        (hr_elision){line->number, continues ? last_content : line->number, kind == HR_RUN_ON};
    return true;
}

static void append_content(hr_text *kept, const hr_line *line, hr_line_kind kind, size_t margin) {
    hr_text_puts(kept, kind == HR_NEXT_OBJECT ? "--- " : "");
    size_t start = kept->length;
    hr_text_append(kept, line->text + margin, line->length - margin);
    for (size_t i = start; kind == HR_MASKED && i < kept->length; i++) {
        if (kept->bytes[i] == '*') { // which YAML would take for an alias
            kept->bytes[i] = 'x';
        }
    }
}

static hashring_status keep_sections(hr_draft *draft, const hr_outline *outline,
                                     section_list sections, hashring_error *error) {
    hr_line_scanner scan = {.draft = draft, .outline = outline};
    // With no sign of the format, all is kept, and the importer says what is wrong.
    const section *kept_section = sections.count ? sections.items : &(section){.last = SIZE_MAX};
    hr_text kept = {0};
    size_t last_content = 0;
    size_t opening = 0;
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        hr_line_kind kind = hr_kind_of_line(&scan, &line);
        bool is_break = kind == HR_FENCE || kind == HR_PROMPT;
        if (is_break && sections.count) {
            opening = line.number;
            kept_section +=
                opening > kept_section->last && kept_section < &sections.items[sections.count - 1];
        }
        last_content = kind >= HR_CONTENT ? line.number : last_content;
        if ((kind == HR_ELISION || kind == HR_RUN_ON) && opening == kept_section->opening) {
            kept.failed |= !note_elision(draft, &line, kind, last_content);
        }
        if (kind >= HR_PROSE && line.number >= kept_section->first &&
            line.number <= kept_section->last) {
            append_content(&kept, &line, kind, outline->syntax == HR_LISTING ? scan.margin : 0);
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
