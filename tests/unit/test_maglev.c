// Maglev's table, against Envoy's own examples and a plain form of its loop.
#include "base/text.h"
#include "base/xxh.h"
#include "support.h"

enum { MOST_NODES = 40, MOST_SLOTS = 5003 };

// Their names sort as their ports do.
static hashring *ring_of(const uint32_t *weights, size_t count, size_t slots) {
    hr_text text = {0};
    hr_text_printf(&text, "{scheme: maglev, options: {table_size: %zu}, nodes: [", slots);
    for (size_t i = count; i-- > 0;) {
        hr_text_printf(&text, "{name: '127.0.0.1:%zu', weight: %u}, ", (count > 10 ? 10 : 90) + i,
                       weights[i]);
    }
    hr_text_puts(&text, "]}");
    hashring *ring = hashring_parse(text.bytes, text.length, NULL, NULL);
    free(text.bytes);
    return ring;
}

static const hashring_node *holder(const hashring *ring, size_t slot) {
    return hashring_get_node_by_position(ring, (hashring_position){.low = slot});
}

static void assert_ports(hashring *ring, const char *last_digits) {
    for (size_t slot = 0; last_digits[slot]; slot++) {
        assert_string_equal(holder(ring, slot)->name, TEXT("127.0.0.1:9%c", last_digits[slot]));
    }
    hashring_free(ring);
}

TEST(the_tables_of_envoys_unit_tests) {
    assert_ports(ring_of((uint32_t[]){1, 1, 1, 1, 1, 1}, 6, 7), "2401503");
    assert_ports(ring_of((uint32_t[]){1, 2}, 2, 17), "10010110111110101");
}

static void assert_plain_loop_agrees(const uint32_t *weights, size_t count, size_t slots) {
    hashring *ring = ring_of(weights, count, slots);
    bool is_taken[MOST_SLOTS] = {0};
    double targets[MOST_NODES] = {0};
    uint64_t tries[MOST_NODES] = {0};
    double total = 0;
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        total += weights[i];
        largest = HR_MAX(largest, weights[i]);
    }
    for (size_t round = 1, filled = 0; filled < slots; round++) {
        for (size_t i = 0; i < count && filled < slots; i++) {
            if ((double)round * (weights[i] / total) < targets[i]) {
                continue;
            }
            targets[i] += largest / total;
            const hashring_node *node = hashring_node_at(ring, count - 1 - i);
            uint64_t offset = XXH64(node->name, strlen(node->name), 0) % slots;
            uint64_t skip = XXH64(node->name, strlen(node->name), 1) % (slots - 1) + 1;
            size_t slot;
            do {
                slot = (offset + tries[i]++ * skip) % slots;
            } while (is_taken[slot]);
            is_taken[slot] = true;
            filled++;
            assert_ptr_equal(holder(ring, slot), node);
        }
    }
    hashring_free(ring);
}

TEST(skipping_idle_turns_changes_no_slot) {
    static const size_t sizes[] = {2, 3, 31, 251, MOST_SLOTS};
    static const uint32_t heaviest[] = {1, 3, 10, 1000, 100000000};
    uint64_t seed = 1;
    for (size_t trial = 0; trial < 500; trial++) {
        uint32_t weights[MOST_NODES];
        size_t count = 1 + next_random(&seed) % MOST_NODES;
        for (size_t i = 0; i < count; i++) {
            uint32_t most = heaviest[next_random(&seed) % (1 + trial / 5 % 5)];
            weights[i] = 1 + (uint32_t)(next_random(&seed) % most);
        }
        assert_plain_loop_agrees(weights, count, sizes[trial % 5]);
    }
}

TEST(tables_of_one_size_are_compared_slot_by_slot) {
    const uint32_t weights[] = {1, 2, 1, 3, 1};
    hashring *rings[] = {ring_of(weights, 4, 251), ring_of(weights, 5, 251),
                         ring_of(weights, 5, 257)};
    double moved = 0;
    for (size_t slot = 0; slot < 251; slot++) {
        moved += !hr_equal(holder(rings[0], slot)->name, holder(rings[1], slot)->name);
    }
    hashring_plan *plans[] = {plan_of(rings[0], rings[1]), plan_of(rings[0], rings[2])};
    assert_int_equal(plans[0]->method, HASHRING_EXACT);
    assert_near(plans[0]->moved, moved / 251, 1e-12);
    assert_int_equal(plans[1]->method, HASHRING_SAMPLED);
    hashring_plan_free(plans[0]);
    hashring_plan_free(plans[1]);
    for (size_t i = 0; i < HR_COUNT(rings); i++) {
        hashring_free(rings[i]);
    }
}

TEST(a_hash_takes_the_slot_of_its_remainder) {
    static const uint64_t sizes[] = {2, 3, 251, MOST_SLOTS, 65537};
    uint64_t seed = 2;
    for (size_t i = 0; i < HR_COUNT(sizes); i++) {
        hashring *ring = ring_of((uint32_t[]){1, 1, 1, 1, 1, 1}, 6, sizes[i]);
        for (uint64_t n = 0; n < 2 * sizes[i]; n++) {
            const uint64_t hashes[] = {n, UINT64_MAX - n, next_random(&seed)};
            for (const uint64_t *hash = hashes; hash < hashes + HR_COUNT(hashes); hash++) {
                assert_ptr_equal(hashring_get_node_by_hash(ring, *hash),
                                 holder(ring, *hash % sizes[i]));
            }
        }
        hashring_free(ring);
    }
}

TEST(limits) {
    assert_plain_loop_agrees((uint32_t[]){UINT32_MAX - 1, 1}, 2, 251);
    assert_null(ring_of((uint32_t[]){UINT32_MAX, 1}, 2, 251));
    assert_null(ring_of((uint32_t[]){1, 0}, 2, 251));
    static const size_t refused[] = {0, 1, 4, 49, 65536, 5000077};
    for (size_t i = 0; i < HR_COUNT(refused); i++) {
        assert_null(ring_of((uint32_t[]){1}, 1, refused[i]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tables_of_envoys_unit_tests),
        cmocka_unit_test(skipping_idle_turns_changes_no_slot),
        cmocka_unit_test(tables_of_one_size_are_compared_slot_by_slot),
        cmocka_unit_test(a_hash_takes_the_slot_of_its_remainder),
        cmocka_unit_test(limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
