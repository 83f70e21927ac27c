#include "report/json.h"

#include "base/text.h"

#include <math.h>

#define OBJECT(...)                                                                                \
    build(&(hr_json){.type = HR_JSON_OBJECT,                                                       \
                     .list = {.items = (hr_json[]){__VA_ARGS__},                                   \
                              .count = HR_COUNT(((hr_json[]){__VA_ARGS__}))}})
#define LIST(name, array, length, ...)                                                             \
    (hr_json) {                                                                                    \
        name, HR_JSON_LIST, .list = { array, length, sizeof((array)[0]), .describe = __VA_ARGS__ } \
    }

static const hr_json absent = {0};

static hr_json count(const char *name, uint64_t value) {
    return (hr_json){name, HR_JSON_COUNT, .count = value};
}

static hr_json number(const char *name, double value) {
    return (hr_json){name, HR_JSON_NUMBER, .number = value};
}

static hr_json text(const char *name, const char *value) {
    return (hr_json){name, value ? HR_JSON_TEXT : HR_JSON_NULL,
                     .text = {value, value ? strlen(value) : 0}};
}

static hr_json text_if_any(const char *name, const char *value) {
    return value ? text(name, value) : absent;
}

static hr_json node(const char *name, const hashring_node *value) {
    return (hr_json){name, value ? HR_JSON_NODE : HR_JSON_NULL, .node = value};
}

hr_json hr_json_key(const char *name, const char *hex_name, hashring_key key) {
    key.data = key.length ? key.data : "";
    return hr_is_utf8(key) ? (hr_json){name, HR_JSON_TEXT, .text = key}
                           : (hr_json){hex_name, HR_JSON_HEX, .text = key};
}

static hr_json method(hashring_method value) {
    return text("method", value == HASHRING_EXACT     ? "exact"
                          : value == HASHRING_SAMPLED ? "sampled"
                                                      : "keys");
}

static void *of_warning(hr_json_builder *build, const void *item) {
    hr_json warning = text(NULL, *(const char *const *)item);
    warning.type = HR_JSON_MESSAGE;
    return build(&warning);
}

static void *of_successor(hr_json_builder *build, const void *item) {
    const hashring_heir *each = item;
    return OBJECT(node("name", each->node), number("fraction", each->fraction));
}

static void *of_node_stats(hr_json_builder *build, const void *item) {
    const hashring_node_stats *each = item;
    return OBJECT(
        node("name", each->node), number("weight", each->node->weight),
        number("share", each->share), number("fair_share", each->fair_share),
        number("primary_share", each->primary_share),
        text_if_any("datacenter", each->node->datacenter), text_if_any("zone", each->node->zone),
        count("points", each->points), count("heir_count", each->heir_count),
        LIST("heirs", each->heirs, HR_MIN(each->heir_count, HASHRING_MAX_HEIRS), of_successor));
}

static void *of_zone_stats(hr_json_builder *build, const void *item) {
    const hashring_zone_stats *zone = item;
    return OBJECT(text("name", zone->zone), text_if_any("datacenter", zone->datacenter),
                  count("nodes", zone->node_count), number("share", zone->share),
                  number("fair_share", zone->fair_share),
                  number("primary_share", zone->primary_share));
}

static void *of_datacenter_stats(hr_json_builder *build, const void *item) {
    const hashring_datacenter_stats *each = item;
    return OBJECT(text("name", each->name), count("copies", each->copies),
                  number("share", each->share), number("peak_to_mean", each->peak_to_mean),
                  number("low_to_mean", each->low_to_mean), number("spread", each->spread),
                  LIST("nodes", each->nodes, each->node_count, of_node_stats),
                  LIST("zones", each->zones, each->zone_count, of_zone_stats));
}

void *hr_json_of_stats(hr_json_builder *build, const hashring *ring, const hashring_stats *stats) {
    char fingerprint[17];
    snprintf(fingerprint, sizeof fingerprint, "%016llx",
             (unsigned long long)hashring_fingerprint(ring));
    return OBJECT(
        number("peak_to_mean", stats->peak_to_mean), number("low_to_mean", stats->low_to_mean),
        number("spread", stats->spread), text("scheme", hashring_get_config(ring)->scheme),
        count("copies", hashring_copies(ring)), text("fingerprint", fingerprint),
        method(stats->method), count("keys", stats->key_count),
        count("collisions", stats->collisions), number("unowned", stats->unowned),
        count("pins", hashring_pin_count(ring)),
        LIST("nodes", stats->nodes, stats->node_count, of_node_stats),
        LIST("zones", stats->zones, stats->zone_count, of_zone_stats),
        LIST("datacenters", stats->datacenters, stats->datacenter_count, of_datacenter_stats),
        LIST("warnings", stats->warnings, stats->warning_count, of_warning));
}

static void *of_transfer(hr_json_builder *build, const void *item) {
    const hashring_transfer *each = item;
    return OBJECT(node("from", each->from), node("to", each->to), number("share", each->share),
                  {"between_unchanged", HR_JSON_FLAG, .count = each->between_unchanged});
}

const char *hr_change_of(const hashring_node_plan *each) {
    return !each->before ? "added" : !each->after ? "removed" : each->changed ? "changed" : NULL;
}

static void *of_node_plan(hr_json_builder *build, const void *item) {
    const hashring_node_plan *each = item;
    return OBJECT(node("name", each->before ? each->before : each->after),
                  number("before", each->share_before), number("after", each->share_after),
                  text("change", hr_change_of(each)));
}

static void *of_datacenter_plan(hr_json_builder *build, const void *item) {
    const hashring_datacenter_plan *each = item;
    return OBJECT(text("name", each->name), number("moved", each->moved),
                  number("before", each->share_before), number("after", each->share_after),
                  number("peak_to_mean_before", each->peak_to_mean_before),
                  number("peak_to_mean_after", each->peak_to_mean_after),
                  LIST("nodes", each->nodes, each->node_count, of_node_plan));
}

static void *of_stream(hr_json_builder *build, const void *item) {
    const hashring_stream *each = item;
    return OBJECT(text("name", each->name), number("sent_bytes", round(each->sent)),
                  number("received_bytes", round(each->received)));
}

static bool is_readdressed(const void *item) {
    return ((const hashring_node_plan *)item)->readdressed;
}

static void *of_address_change(hr_json_builder *build, const void *item) {
    const hashring_node_plan *each = item;
    return OBJECT(text("name", each->name), text("from", hashring_node_address(each->before)),
                  text("to", hashring_node_address(each->after)));
}

void *hr_json_of_key_move(hr_json_builder *build, const void *item) {
    const hashring_pin_move *move = item;
    return OBJECT(hr_json_key("key", "key_hex", move->key), node("from", move->from),
                  node("to", move->to));
}

void *hr_json_of_plan(hr_json_builder *build, const hashring_plan *plan) {
    return OBJECT(
        number("moved", plan->moved), number("minimum", plan->minimum),
        number("ideal", plan->ideal), number("between_unchanged", plan->between_unchanged),
        number("orphaned", plan->orphaned),
        number("peak_to_mean_before", plan->peak_to_mean_before),
        number("peak_to_mean_after", plan->peak_to_mean_after), method(plan->method),
        count("keys", plan->key_count), count("moved_keys", plan->moved_key_count),
        LIST("transfers", plan->transfers, plan->transfer_count, of_transfer),
        LIST("nodes", plan->nodes, plan->node_count, of_node_plan),
        LIST("datacenters", plan->datacenters, plan->datacenter_count, of_datacenter_plan),
        plan->stream_count ? number("moved_bytes", round(plan->moved_bytes)) : absent,
        LIST("streams", plan->streams, plan->stream_count, of_stream),
        LIST("address_changes", plan->nodes, plan->node_count, of_address_change, is_readdressed),
        LIST("pins", plan->pin_moves, plan->pin_move_count, hr_json_of_key_move),
        LIST("warnings", plan->warnings, plan->warning_count, of_warning));
}

static void *of_holder(hr_json_builder *build, const void *item) {
    return build(&(hr_json){.type = HR_JSON_NODE, .node = *(const hashring_node *const *)item});
}

void *hr_json_of_arc(hr_json_builder *build, const void *item) {
    const hashring_arc *arc = item;
    hr_json start = {"start", HR_JSON_POSITION, .position = arc->start};
    hr_json end = {"end", HR_JSON_POSITION, .position = arc->end};
    hr_json holders = {
        "holders", HR_JSON_LIST,
        .list = {arc->nodes, arc->node_count, sizeof(const hashring_node *), of_holder, NULL}};
    if (arc->start_key.data) {
        start = hr_json_key("start", "start_hex", arc->start_key);
        end = arc->end_key.data ? hr_json_key("end", "end_hex", arc->end_key) : text("end", NULL);
    }
    return OBJECT(arc->unit_count ? count("first", (arc->start.low + 1) % arc->unit_count) : absent,
                  arc->unit_count ? count("last", arc->end.low) : absent, start, end,
                  arc->to ? node("from", arc->from) : absent,
                  arc->to ? node("to", arc->to) : absent, number("share", arc->share), holders);
}
