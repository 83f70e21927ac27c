// Checking a node against its scheme.
#include "base/text.h"
#include "scheme/scheme.h"

#include <math.h>

hashring_status hr_weigh(const hr_scheme *scheme, const hashring_node *node, uint64_t *millionths,
                         hashring_error *error) {
    double weight = node->weight == 0 ? 1 : node->weight;
    uint32_t abilities = scheme->about.abilities;
    bool drained = hr_is_drained(node);
    const char *problem = NULL;
    hashring_status status = HASHRING_INVALID;
    *millionths = 0;
    if (!(weight > 0)) {
        problem = "must be a number, 0 or more";
    } else if (weight > UINT32_MAX) {
        problem = "is past the limit of 4294967295";
        status = HASHRING_LIMIT;
    } else if ((*millionths = (uint64_t)llround(weight * HR_MILLION)) == 0) {
        problem = "is below the smallest, 0.000001";
    }
    if (problem) {
        return hr_fail_field(error, status, "weight", "the weight of node \"%s\" %s", node->name,
                             problem);
    }
    if ((*millionths != HR_MILLION || drained) && !hr_takes(scheme, "weight")) {
        problem = "takes no weights";
    } else if (drained && !(abilities & HASHRING_DRAINING) && !scheme->reads_zero_as_one) {
        problem = hr_takes(scheme, HR_DOWN_OPTION)
                      ? "refuses weight 0; mark the node with the option `down` instead"
                      : "refuses weight 0; remove the node instead";
    } else if (!drained && !(abilities & HASHRING_FRACTIONAL_WEIGHTS) && *millionths % HR_MILLION) {
        problem = "takes only whole weights";
    }
    if (problem) {
        return hr_fail_field(error, status, "weight", "node \"%s\": the %s scheme %s", node->name,
                             scheme->about.name, problem);
    }
    if (drained) {
        *millionths = scheme->reads_zero_as_one ? HR_MILLION : 0;
    }
    return HASHRING_OK;
}

hashring_status hr_check_node(const hr_scheme *scheme, const hashring_node *node,
                              uint64_t *millionths, hashring_error *error) {
    const struct {
        const char *name;
        bool given;
        const char *text;
        size_t count;
    } fields[] = {
        {"zone", node->zone, node->zone, 0},
        {"datacenter", node->datacenter, node->datacenter, 0},
        {HR_DOWN_OPTION, node->down, NULL, 0},
        {"tokens", node->tokens, NULL, node->token_count},
        {"num_tokens", node->num_tokens != 0, NULL, 0},
        {"bytes", node->bytes != 0, NULL, 0},
        {"id", node->id != 0, NULL, 0},
        {"partitions", node->partitions, NULL, node->partition_count},
        {"starts", node->starts, NULL, node->start_count},
    };
    HR_TRY(HR_CHECK_RESERVED(node, error));
    HR_TRY(node->address ? hr_check_name(node->address, "address", error) : HASHRING_OK);
    for (size_t i = 0; i < HR_COUNT(fields); i++) {
        const char *field = fields[i].name;
        if (fields[i].given && !hr_takes(scheme, field)) {
            return hr_fail_field(error, HASHRING_INVALID, field,
                                 "node \"%s\": `%s` does not apply to the %s scheme", node->name,
                                 field, scheme->about.name);
        }
        if (fields[i].count && !fields[i].given) {
            return hr_fail_field(error, HASHRING_INVALID, field,
                                 "node \"%s\": `%s` has a count but is NULL", node->name, field);
        }
        HR_TRY(fields[i].text ? hr_check_name(fields[i].text, field, error) : HASHRING_OK);
    }
    return hr_weigh(scheme, node, millionths, error);
}
