// ketama.servers, read as libketama reads it.
#include "format/unwrap.h"

static hashring_status read_server(hr_draft *draft, const hr_line *line, hashring_error *error) {
    hr_word rest = {line->text, line->length};
    hr_word name;
    hr_word figure;
    hr_next_word(&rest, " \t", &name);
    hr_next_word(&rest, " \t", &figure);
    size_t digits = 0;
    while (digits < figure.length && figure.text[digits] >= '0' && figure.text[digits] <= '9') {
        digits++;
    }
    // libketama drops the field's last byte, which it takes for the line feed.
    bool loses_digit = digits && digits == figure.length;
    hr_u128 weight = 0;
    if (!hr_parse_number(figure.text, digits - loses_digit, UINT32_MAX, &weight) || weight == 0) {
        return hr_fail_line(error, HASHRING_INVALID, line->number,
                            "libketama refuses this file: %s",
                            loses_digit && digits == 1
                                ? "it drops the only digit of a figure that no line feed follows"
                                : "a line must be empty (with no space or CR), a comment with # in "
                                  "the first column, or a name and a memory figure from 1 to our "
                                  "limit of 4294967295");
    }
    if (loses_digit) {
        hr_draft_warn(draft, line->number,
                      "libketama drops the last digit of a figure that no line feed follows, so "
                      "it reads %.*s as %u, and so do we",
                      (int)HR_MIN(digits, 64), figure.text, (unsigned)weight);
    }
    hashring_node *node;
    HR_TRY(hr_draft_add_node(draft, (hr_origin){.line = line->number}, &node, error));
    node->name = hr_arena_bytes(&draft->arena, name.text, name.length);
    node->weight = (double)weight;
    return HASHRING_OK;
}

static bool has_port(const hashring_node *node) {
    return node->name && strchr(node->name, ':');
}

static void warn_of_heading(const hr_draft *draft) {
    for (size_t i = 1; i < draft->node_count; i++) {
        if (has_port(&draft->nodes[i]) != has_port(&draft->nodes[0])) {
            hr_draft_warn(
                draft, draft->origins[i].line,
                "of this server and the first, only one has a port; is the other a heading?");
            return;
        }
    }
}

static hashring_status import(hr_draft *draft, hashring_error *error) {
    if (draft->had_mark) {
        hr_draft_warn(draft, 1,
                      "libketama would take the byte-order mark for part of a "
                      "name; this is the ring of the file without it");
    }
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        if (line.length >= 2 && line.text[0] != '#') {
            HR_TRY(read_server(draft, &line, error));
        }
    }
    warn_of_heading(draft);
    return HASHRING_OK;
}

const hr_importer hr_importer_ketama = {
    .name = "ketama",
    .read = import,
    .outline = {.syntax = HR_LISTING, .signs = {" #", "\t#"}},
};
