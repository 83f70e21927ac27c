// From libyaml's events to a tree, within limits on depth and on what aliases can multiply.
#include "base/map.h"
#include "format/document.h"

#include <yaml.h>

enum { MOST_LEVELS = 64, MOST_ALIASED = 1 << 20 };

typedef struct {
    hr_yaml value;
    size_t weight; // how many values it would be if written out; 0 until it is complete
} anchored;

typedef struct {
    size_t first_item; // on the stack, just above the collection itself
    size_t weight_before;
    uint32_t anchor; // its place among the anchors, plus one
    bool lists_nodes;
} open_collection;

typedef struct {
    hr_arena *arena;
    hr_yaml *stack;
    size_t height, stack_capacity;
    open_collection open[MOST_LEVELS];
    size_t depth, most_levels;
    hr_map anchor_numbers;
    anchored *anchors;
    size_t anchor_count, anchor_capacity;
    size_t weight, aliased;
    const char *nodes_key;
    bool is_peers; // so it may have many documents, and !ignore
} builder;

static uint32_t line_of(const yaml_event_t *event) {
    return (uint32_t)event->start_mark.line + 1;
}

static hashring_status push(builder *tree, hr_yaml value, hashring_error *error) {
    const open_collection *parent = tree->depth ? &tree->open[tree->depth - 1] : NULL;
    // Caught here, so that a huge list is refused without being read to its end.
    if (parent && parent->lists_nodes && tree->height - parent->first_item == HASHRING_MAX_NODES) {
        return hr_fail_line(error, HASHRING_LIMIT, value.line, "too many nodes: the limit is %d",
                            HASHRING_MAX_NODES);
    }
    if (tree->arena->failed || !HR_RESERVE(tree->stack, tree->stack_capacity, tree->height + 1)) {
        return hr_no_memory(error);
    }
    tree->stack[tree->height++] = value;
    return HASHRING_OK;
}

static hashring_status add_anchor(builder *tree, const yaml_char_t *name, uint32_t *anchor,
                                  hashring_error *error) {
    *anchor = name ? (uint32_t)tree->anchor_count + 1 : 0;
    if (name) {
        if (!HR_RESERVE(tree->anchors, tree->anchor_capacity, *anchor) ||
            !hr_map_put_name(&tree->anchor_numbers, (const char *)name, *anchor)) {
            return hr_no_memory(error);
        }
        tree->anchors[tree->anchor_count++] = (anchored){0};
    }
    return HASHRING_OK;
}

static void complete_anchor(builder *tree, uint32_t anchor, size_t weight_before) {
    if (anchor) {
        tree->anchors[anchor - 1] =
            (anchored){tree->stack[tree->height - 1], tree->weight - weight_before};
    }
}

static hashring_status add_scalar(builder *tree, const yaml_event_t *event, hashring_error *error) {
    const char *tag = (const char *)event->data.scalar.tag;
    size_t length = event->data.scalar.length;
    char *text = hr_arena_bytes(tree->arena, event->data.scalar.value, length);
    bool is_ignored = tree->is_peers && hr_equal(tag, "!ignore");
    if (text && hr_equal(tag, "tag:yaml.org,2002:binary")) {
        length = hr_base64_decode(text, length, text);
        if (length == SIZE_MAX) {
            return hr_fail_line(error, HASHRING_INVALID, line_of(event), "!!binary needs base64");
        }
        text[length] = '\0';
    } else if (tag && !hr_starts_with(tag, "tag:yaml.org,2002:") && !hr_equal(tag, "!") &&
               !is_ignored) {
        return hr_fail_line(error, HASHRING_INVALID, line_of(event),
                            "unknown YAML tag; quote a value that starts with `!`");
    }
    uint32_t anchor;
    size_t weight_before = tree->weight;
    tree->weight += 1 + length / 32;
    yaml_scalar_style_t style = event->data.scalar.style;
    hr_yaml value = {.text = text,
                     .count = (uint32_t)length,
                     .line = line_of(event),
                     .absent = length == 0 && style == YAML_PLAIN_SCALAR_STYLE,
                     .is_ignored = is_ignored};
    if (style == YAML_LITERAL_SCALAR_STYLE) {
        value.style = HR_LITERAL;
    } else if (style == YAML_PLAIN_SCALAR_STYLE && !tag) {
        value.style = HR_PLAIN;
    } else if (tag && !hr_equal(tag, "!")) {
        value.style = HR_TAGGED;
    }
    HR_TRY(add_anchor(tree, event->data.scalar.anchor, &anchor, error));
    HR_TRY(push(tree, value, error));
    complete_anchor(tree, anchor, weight_before);
    return HASHRING_OK;
}

static hashring_status add_alias(builder *tree, const yaml_event_t *event, hashring_error *error) {
    uint32_t anchor =
        hr_map_get_name(&tree->anchor_numbers, (const char *)event->data.alias.anchor);
    if (!anchor || anchor > tree->anchor_count || !tree->anchors[anchor - 1].weight) {
        return hr_fail_line(error, HASHRING_INVALID, line_of(event),
                            "the YAML alias names no earlier, finished anchor");
    }
    anchored target = tree->anchors[anchor - 1];
    tree->weight += target.weight;
    tree->aliased += target.weight;
    if (tree->aliased > MOST_ALIASED) {
        return hr_fail_line(error, HASHRING_LIMIT, line_of(event),
                            "YAML aliases expand past the limit of %d values", MOST_ALIASED);
    }
    target.value.line = line_of(event);
    return push(tree, target.value, error);
}

static bool follows_nodes_key(const builder *tree) {
    return tree->height && tree->nodes_key &&
           hr_yaml_is(&tree->stack[tree->height - 1], tree->nodes_key);
}

static hashring_status begin_collection(builder *tree, hr_yaml_kind kind, const yaml_char_t *anchor,
                                        uint32_t line, hashring_error *error) {
    if (tree->depth == tree->most_levels) {
        return hr_fail_line(error, HASHRING_LIMIT, line,
                            "YAML nesting is past the limit of %zu levels", tree->most_levels);
    }
    open_collection opened = {.first_item = tree->height + 1,
                              .weight_before = tree->weight++,
                              .lists_nodes = kind == HR_SEQUENCE && follows_nodes_key(tree)};
    HR_TRY(add_anchor(tree, anchor, &opened.anchor, error));
    HR_TRY(push(tree, (hr_yaml){.kind = kind, .line = line}, error));
    tree->open[tree->depth++] = opened;
    return HASHRING_OK;
}

static hashring_status end_collection(builder *tree, hashring_error *error) {
    open_collection closed = tree->open[--tree->depth];
    size_t count = tree->height - closed.first_item;
    hr_yaml *items = HR_ARENA_NEW(tree->arena, hr_yaml, count);
    if (!items || !tree->stack) {
        return hr_no_memory(error);
    }
    memcpy(items, tree->stack + closed.first_item, count * sizeof *items);
    tree->height = closed.first_item;
    tree->stack[tree->height - 1].items = items;
    tree->stack[tree->height - 1].count = (uint32_t)count;
    complete_anchor(tree, closed.anchor, closed.weight_before);
    return HASHRING_OK;
}

static hashring_status handle(builder *tree, const yaml_event_t *event, hashring_error *error) {
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        return tree->height && !tree->is_peers
                   ? hr_fail_line(error, HASHRING_INVALID, line_of(event),
                                  "a second YAML document starts here; there must be one")
                   : HASHRING_OK;
    case YAML_SCALAR_EVENT:
        return add_scalar(tree, event, error);
    case YAML_ALIAS_EVENT:
        return add_alias(tree, event, error);
    case YAML_SEQUENCE_START_EVENT:
        return begin_collection(tree, HR_SEQUENCE, event->data.sequence_start.anchor,
                                line_of(event), error);
    case YAML_MAPPING_START_EVENT:
        return begin_collection(tree, HR_MAPPING, event->data.mapping_start.anchor, line_of(event),
                                error);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return end_collection(tree, error);
    default:
        return HASHRING_OK;
    }
}

static hashring_status syntax_error(const yaml_parser_t *parser, const char *text, size_t length,
                                    hashring_error *error) {
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem) {
        return hr_no_memory(error);
    }
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) { // it gives an offset instead
        for (size_t i = 0; i < HR_MIN(parser->problem_offset, length); i++) {
            line += text[i] == '\n';
        }
    }
    if (!parser->context) {
        return hr_fail_line(error, HASHRING_INVALID, line, "not valid YAML: %s", parser->problem);
    }
    return hr_fail_line(error, HASHRING_INVALID, line, "not valid YAML: %s (%s at line %zu)",
                        parser->problem, parser->context, parser->context_mark.line + 1);
}

static hashring_status list_documents(const builder *tree, const hr_yaml **documents,
                                      hashring_error *error) {
    hr_yaml *list = HR_ARENA_NEW(tree->arena, hr_yaml, tree->height + 1);
    if (!list) {
        return hr_no_memory(error);
    }
    *list = (hr_yaml){.items = list + 1, .kind = HR_SEQUENCE};
    for (size_t i = 0; i < tree->height; i++) {
        if (!tree->stack[i].absent) {
            list[++list->count] = tree->stack[i];
        }
    }
    *documents = list;
    return list->count ? HASHRING_OK : hr_fail(error, HASHRING_INVALID, "the file is empty");
}

static hashring_status parse(builder *tree, const char *text, size_t length,
                             const hr_yaml **documents, hashring_error *error) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        return hr_no_memory(error);
    }
    hr_text respelt = {0};
    if (hr_respell_json(text, length, &respelt) && !respelt.failed) {
        text = respelt.bytes;
        length = respelt.length;
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    hashring_status status = respelt.failed ? hr_no_memory(error) : HASHRING_OK;
    for (bool ended = false; status == HASHRING_OK && !ended;) {
        yaml_event_t event;
        status = yaml_parser_parse(&parser, &event) ? handle(tree, &event, error)
                                                    : syntax_error(&parser, text, length, error);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    status = status == HASHRING_OK ? list_documents(tree, documents, error) : status;
    free(respelt.bytes);
    free(tree->stack);
    free(tree->anchors);
    hr_map_free(&tree->anchor_numbers);
    yaml_parser_delete(&parser);
    return status;
}

hashring_status hr_yaml_parse(const char *text, size_t length, size_t most_levels,
                              const char *nodes_key, hr_arena *arena, const hr_yaml **root,
                              hashring_error *error) {
    builder tree = {
        .arena = arena, .nodes_key = nodes_key, .most_levels = HR_MIN(most_levels, MOST_LEVELS)};
    HR_TRY(parse(&tree, text, length, root, error));
    *root = (*root)->items;
    return HASHRING_OK;
}

hashring_status hr_yaml_parse_all(const char *text, size_t length, const char *nodes_key,
                                  hr_arena *arena, const hr_yaml **documents,
                                  hashring_error *error) {
    builder tree = {
        .arena = arena, .nodes_key = nodes_key, .most_levels = MOST_LEVELS, .is_peers = true};
    return parse(&tree, text, length, documents, error);
}
