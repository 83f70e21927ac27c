#include "analysis/sample.h"

#include "base/xxh.h"

static size_t next_keys(void *context, const hashring_key **keys, const double **loads) {
    (void)loads;
    hr_sample *sample = context;
    size_t count = HR_MIN((size_t)(sample->size - sample->made), HR_BATCH);
    for (size_t i = 0; i < count; i++) {
        uint8_t *key = sample->bytes[i];
        uint8_t number[8];
        hr_store_le64(number, sample->made++);
        hr_store_le64(key, XXH3_64bits_withSeed(number, sizeof number, 1));
        hr_store_le64(key + 8, XXH3_64bits_withSeed(number, sizeof number, 2));
        sample->keys[i] =
            (hashring_key){key, sample->shape_key ? sample->shape_key(key) : HR_SAMPLE_KEY_BYTES};
    }
    *keys = sample->keys;
    return count;
}

// A ring that scores every node for every key gets fewer keys as it grows.
static uint64_t sample_size(const hashring *ring) {
    const uint64_t most_keys = HR_LARGEST_SAMPLE;
    const uint64_t most_scores = (uint64_t)1 << 31;
    return ring->placement.ops->rank ? HR_MIN(most_keys, most_scores / ring->placement.lists.cells)
                                     : most_keys;
}

const hashring_key_source *hr_sample_for(hr_sample *sample, const hashring *one,
                                         const hashring *other) {
    const hashring *particular =
        one->settings.refuse_key || !other->settings.shape_key ? one : other;
    sample->source = (hashring_key_source){.next = next_keys, .context = sample};
    sample->shape_key = particular->settings.shape_key;
    sample->made = 0;
    sample->size = HR_MIN(sample_size(one), sample_size(other));
    return &sample->source;
}
