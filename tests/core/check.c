// Checks the core alone against the cases that write_cases.py lists. It needs no file and no test
// library, so that it runs on any platform.
#include "cases.h"

#include <string.h>

enum { MOST_COPIES = 8 };

static bool gives_answer(const hashring *ring, const core_answer *answer,
                         const hashring_node *batched) {
    const hashring_node *nodes[MOST_COPIES];
    size_t count = hashring_get_replicas(ring, answer->key.data, answer->key.length, nodes,
                                         hashring_copies(ring));
    char names[MOST_COPIES * (HASHRING_MAX_NAME_BYTES + 1)] = "";
    for (size_t i = 0, used = 0; i < count; i++) {
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? "\t" : "",
                                 nodes[i]->name);
    }
    return count && strcmp(names, answer->names) == 0 && batched == nodes[0] &&
           hashring_get_node(ring, answer->key.data, answer->key.length) == nodes[0];
}

static size_t count_wrong(const hashring *ring, const core_case *given) {
    enum { BATCH = 100 };
    size_t wrong = hashring_fingerprint(ring) != given->fingerprint;
    for (size_t first = 0; first < given->answer_count; first += BATCH) {
        hashring_key keys[BATCH];
        const hashring_node *batched[BATCH];
        size_t count = 0;
        for (; count < BATCH && first + count < given->answer_count; count++) {
            keys[count] = given->answers[first + count].key;
        }
        hashring_get_nodes(ring, keys, count, batched);
        for (size_t i = 0; i < count; i++) {
            wrong += !gives_answer(ring, &given->answers[first + i], batched[i]);
        }
    }
    return wrong;
}

static bool passes(const core_case *given) {
    hashring_error error = {0};
    hashring *ring = hashring_new(&given->config, &error);
    for (const core_answer *pin = given->pins; ring && pin < given->pins + given->pin_count;
         pin++) {
        hashring_pin(ring, pin->key.data, pin->key.length, pin->names, &error);
    }
    hashring *copy = ring ? hashring_clone(ring, &error) : NULL;
    size_t wrong = copy ? count_wrong(ring, given) + count_wrong(copy, given) : 1;
    if (wrong) {
        printf("%s: %u wrong %s\n", given->name, (unsigned)wrong, error.message);
    }
    hashring_free(copy);
    hashring_free(ring);
    return wrong == 0;
}

int main(void) {
    size_t passed = 0;
    for (size_t i = 0; i < core_case_count; i++) {
        passed += passes(&core_cases[i]);
    }
    printf("%u of %u rings give their answers\n", (unsigned)passed, (unsigned)core_case_count);
    return passed != core_case_count;
}
