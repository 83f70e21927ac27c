// The reply to CLUSTER NODES, or a node's nodes.conf.
#include "format/cluster_nodes.h"
#include "format/unwrap.h"

typedef struct {
    hashring_partitions *ranges; // one line's
    size_t slot_count;
    bool has_myself;
    hr_map ids;
} listing;

// Appends the owned slots in `rest` to ranges[*count], which has room for a range per slot.
static hashring_status read_slots(hr_word rest, size_t line, hashring_partitions *ranges,
                                  size_t *count, hashring_error *error) {
    for (hr_word word; hr_next_word(&rest, HR_WHITE_SPACE, &word);) {
        if (word.text[0] == '[') { // a move in progress, which changes no owner until it is done
            continue;
        }
        if (*count == HR_REDIS_SLOTS ||
            hr_scan_partitions(word.text, word.text + word.length, 0, &ranges[(*count)++]) !=
                word.text + word.length) {
            return hr_fail_line(error, HASHRING_INVALID, line,
                                "\"%.*s\" is not one of the 16384 slots or a range of them",
                                (int)HR_MIN(word.length, 64), word.text);
        }
    }
    return HASHRING_OK;
}

static hashring_status add_primary(hr_draft *draft, hr_word address, size_t line,
                                   hashring_partitions *ranges, size_t count,
                                   hashring_error *error) {
    hashring_node *node;
    bool is_new;
    const char *name = hr_arena_bytes(&draft->arena, address.text, address.length);
    HR_TRY(hr_draft_node_named(draft, name, line, &node, &is_new, error));
    if (!is_new) {
        hr_draft_warn(draft, line,
                      "a second primary has the address %.255s; as MOVED names "
                      "only the address, they are one node here",
                      name);
    }
    if (name[0] == ':' && name[1] != ':') {
        hr_draft_warn(draft, line, "node %.255s has no IP address", name);
    }
    size_t total = node->partition_count + count;
    if (total > HR_REDIS_SLOTS) {
        return hr_fail_line(error, HASHRING_INVALID, line, "slots are listed twice");
    }
    if (count) {
        hashring_partitions *all = HR_ARENA_NEW(&draft->arena, hashring_partitions, total);
        for (size_t i = 0; all && i < total; i++) {
            all[i] = i < count ? ranges[i] : node->partitions[i - count];
        }
        node->partitions = all;
        node->partition_count = total;
    }
    return draft->arena.failed ? hr_no_memory(error) : HASHRING_OK;
}

static bool lists_no_node(hr_word text) {
    hr_word first;
    return !hr_next_word(&text, HR_WHITE_SPACE, &first) || hr_word_is(first, "vars") ||
           first.text[0] == '#';
}

static hashring_status read_line(hr_draft *draft, const hr_line *line, listing *list,
                                 hashring_error *error) {
    hr_word text = {line->text, line->length};
    hr_cluster_line node;
    hashring_partitions *ranges = list->ranges;
    if (lists_no_node(text)) {
        return HASHRING_OK;
    }
    if (!hr_split_cluster_line(text, &node) || node.id.length != 40 ||
        !memchr(node.address.text, ':', node.address.length)) {
        return hr_fail_line(error, HASHRING_INVALID, line->number,
                            "not a line of CLUSTER NODES, which has a 40-digit id, ip:port, flags "
                            "and five more fields before the slots");
    }
    size_t range_count = 0;
    HR_TRY(read_slots(node.slots, line->number, ranges, &range_count, error));
    if (!hr_map_put(&list->ids, node.id.text, node.id.length, 1)) {
        return hr_no_memory(error);
    }
    list->has_myself |= hr_cluster_line_has(&node, "myself");
    for (size_t i = 0; i < range_count; i++) {
        list->slot_count += ranges[i].last - ranges[i].first + 1;
    }
    bool dead = hr_cluster_line_has(&node, "fail") || hr_cluster_line_has(&node, "handshake") ||
                hr_cluster_line_has(&node, "noaddr");
    if (!hr_cluster_line_has(&node, "master") || (dead && range_count == 0)) {
        return HASHRING_OK;
    }
    return add_primary(draft, node.address, line->number, ranges, range_count, error);
}

typedef struct {
    uint32_t lowest_slot;
    hashring_node node;
    hr_origin origin;
} primary;

static int by_lowest_slot(const void *left, const void *right) {
    const primary *a = left;
    const primary *b = right;
    return a->lowest_slot != b->lowest_slot ? HR_ORDER(a->lowest_slot, b->lowest_slot)
                                            : strcmp(a->node.name, b->node.name);
}

// Lines come in no useful order, and each node prints its own.
static hashring_status sort_nodes(hr_draft *draft, hashring_error *error) {
    primary *all = HR_ARENA_NEW(&draft->arena, primary, draft->node_count);
    if (!all) {
        return hr_no_memory(error);
    }
    for (size_t i = 0; i < draft->node_count; i++) {
        all[i] = (primary){UINT32_MAX, draft->nodes[i], draft->origins[i]};
        for (size_t n = 0; n < all[i].node.partition_count; n++) {
            all[i].lowest_slot = HR_MIN(all[i].lowest_slot, all[i].node.partitions[n].first);
        }
    }
    qsort(all, draft->node_count, sizeof *all, by_lowest_slot);
    for (size_t i = 0; i < draft->node_count; i++) {
        draft->nodes[i] = all[i].node;
        draft->origins[i] = all[i].origin;
    }
    return HASHRING_OK;
}

// A cluster can have unassigned slots, so it takes a second sign to show that lines are missing.
static void note_damage(hr_draft *draft, const listing *list) {
    const char *sign = list->has_myself ? NULL : "no node is `myself`";
    size_t number = 0;
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        hr_word text = {line.text, line.length};
        hr_cluster_line node;
        if (lists_no_node(text) || !hr_split_cluster_line(text, &node)) {
            continue;
        }
        hr_word primary_id = node.primary_id;
        number = line.number;
        if (primary_id.length > 1 && !hr_map_get(&list->ids, primary_id.text, primary_id.length)) {
            sign = "this replica's primary is not listed";
            break;
        }
        sign = line.text[line.length - 1] == '\n' ? sign : "this line has no ending";
    }
    if (sign) {
        (void)hr_fail_line(&draft->damage, HASHRING_INVALID, number,
                           "the listing is cut short: %zu slots are missing, and %s",
                           HR_REDIS_SLOTS - list->slot_count, sign);
    }
}

// A failover changes a shard's name, so its node is one that had its slots and is listed no more.
static const hashring_node *find_replaced(const hr_draft *draft, const hashring_node *node) {
    for (size_t i = 0; i < node->partition_count; i++) {
        for (uint32_t slot = node->partitions[i].first;
             slot <= node->partitions[i].last && slot < HR_REDIS_SLOTS; slot++) {
            const hashring_node *owner = hashring_get_node_by_position(
                draft->options->weights_from, (hashring_position){.low = slot});
            if (owner && !hr_map_get_name(&draft->node_numbers, owner->name) &&
                !hr_map_get_name(&draft->node_numbers, hashring_node_address(owner))) {
                return owner;
            }
        }
    }
    return NULL;
}

// The cluster knows no weights. Without them, a node that was given more slots looks overloaded.
static hashring_status copy_weights(hr_draft *draft, hashring_error *error) {
    const hashring *earlier = draft->options->weights_from;
    const hashring_node **same =
        HR_ARENA_NEW(&draft->arena, const hashring_node *, draft->node_count);
    if (!same) {
        return hr_no_memory(error);
    }
    for (size_t i = 0; i < hashring_node_count(earlier); i++) {
        const hashring_node *node = hashring_node_at(earlier, i);
        uint32_t number = hr_map_get_name(&draft->node_numbers, node->name);
        number =
            number ? number : hr_map_get_name(&draft->node_numbers, hashring_node_address(node));
        if (number) {
            same[number - 1] = node;
        }
    }
    for (size_t i = 0; i < draft->node_count; i++) {
        hashring_node *node = &draft->nodes[i];
        const hashring_node *found = same[i] ? same[i] : find_replaced(draft, node);
        double usual = node->partition_count ? 1 : 0;
        hashring_node_set_weight(node, found ? found->weight : usual);
        if (!found) {
            hr_draft_warn(
                draft, draft->origins[i].line,
                "%.255s is not in the ring that gives the weights, so it gets weight %g%s",
                node->name, usual, usual > 0 ? "" : "; `set` a weight to give it slots");
        }
    }
    return HASHRING_OK;
}

static hashring_status import(hr_draft *draft, hashring_error *error) {
    listing list = {.ranges = HR_ARENA_NEW(&draft->arena, hashring_partitions, HR_REDIS_SLOTS)};
    hashring_status status = list.ranges ? HASHRING_OK : hr_no_memory(error);
    for (hr_line line = {0}; status == HASHRING_OK && hr_next_line(draft, &line);) {
        status = read_line(draft, &line, &list, error);
    }
    if (status == HASHRING_OK && list.slot_count < HR_REDIS_SLOTS) {
        note_damage(draft, &list);
    }
    hr_map_free(&list.ids);
    if (status == HASHRING_OK && draft->options->weights_from) {
        status = copy_weights(draft, error);
    }
    return status == HASHRING_OK ? sort_nodes(draft, error) : status;
}

const hr_importer hr_importer_redis_cluster = {
    .name = "redis-cluster",
    .read = import,
    .takes_weights = true,
    .outline = {.syntax = HR_LISTING, .signs = {"connected", "master -", "ERR "}},
};
