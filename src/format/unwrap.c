// What the unwrapped text has to do with the file that it came from.
#include "format/unwrap.h"

hashring_status hr_draft_take_text(hr_draft *draft, hr_text text, hashring_error *error) {
    free(draft->unwrapped);
    draft->unwrapped = text.bytes;
    draft->text = text.bytes ? text.bytes : "";
    draft->length = text.length;
    return text.failed ? hr_no_memory(error) : HASHRING_OK;
}

hashring_status hr_refuse_second_listing(size_t line, hashring_error *error) {
    return hr_fail_line(error, HASHRING_INVALID, line,
                        "a second listing begins here; keep only the one to import");
}

size_t hr_line_in_file(const hr_draft *draft, size_t line) {
    size_t count = draft->excerpt_count;
    while (count && draft->excerpts[count - 1].first > line) {
        count--;
    }
    if (!count) {
        return line;
    }
    hr_excerpt excerpt = draft->excerpts[count - 1];
    return excerpt.first_in_file + (excerpt.has_own_lines ? line - excerpt.first : 0);
}

hashring_status hr_check_not_elided(hr_draft *draft, size_t first, size_t last,
                                    hashring_error *error) {
    size_t from = hr_line_in_file(draft, first);
    size_t to = last == SIZE_MAX ? last : hr_line_in_file(draft, last);
    for (size_t i = 0; i < draft->elision_count; i++) {
        if (draft->elisions[i].belongs_to >= from && draft->elisions[i].belongs_to <= to) {
            draft->failed_at_elision = true;
            return hr_fail_line(
                error, HASHRING_INVALID, draft->elisions[i].line,
                draft->elisions[i].is_run_on
                    ? "a prompt or some markup is stuck to this line; remove it"
                    : "lines are missing here; import the whole text, not a cut one");
        }
    }
    return HASHRING_OK;
}
