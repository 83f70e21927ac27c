// The JSON of stats, plans and arcs, defined once. The command builds it as jansson's values, and
// the Python module as its own objects.
#ifndef HR_JSON_H
#define HR_JSON_H

#include "hashring.h"

typedef struct hr_json hr_json;

// Makes one value and all that is in it.
typedef void *hr_json_builder(const hr_json *value);
typedef void *hr_json_item_fn(hr_json_builder *build, const void *item);

struct hr_json {
    const char *name; // a literal, for a field of an object
    enum {
        HR_JSON_ABSENT, // the field is left out
        HR_JSON_NULL,
        HR_JSON_FLAG,
        HR_JSON_COUNT,
        HR_JSON_NUMBER,
        HR_JSON_POSITION, // too large for a JSON number
        HR_JSON_TEXT,
        HR_JSON_MESSAGE, // the library's own text
        HR_JSON_HEX,     // bytes, shown in hexadecimal
        HR_JSON_NODE,    // its name
        HR_JSON_OBJECT,
        HR_JSON_LIST
    } type;
    union {
        uint64_t count;
        double number;
        hashring_position position;
        hashring_key text;
        const hashring_node *node;
        struct {
            const void *items; // an object's are hr_json
            size_t count, size;
            hr_json_item_fn *describe;
            bool (*is_listed)(const void *item); // NULL for all
        } list;
    };
};

// As text or, if it is not UTF-8, in hexadecimal under the other name.
hr_json hr_json_key(const char *name, const char *hex_name, hashring_key key);
// "added", "removed", "changed" or NULL.
const char *hr_change_of(const hashring_node_plan *each);

void *hr_json_of_stats(hr_json_builder *build, const hashring *ring, const hashring_stats *stats);
void *hr_json_of_plan(hr_json_builder *build, const hashring_plan *plan);
// Of a hashring_pin_move, which serves for any key, and of a hashring_arc.
hr_json_item_fn hr_json_of_key_move, hr_json_of_arc;

#endif
