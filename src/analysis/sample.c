#include "analysis/sample.h"

#include "base/xxh.h"

static size_t next_keys(void *context, const hashring_key **keys, const double **loads) {
    (void)loads;
    hr_sample *sample = context;
    size_t count = HR_MIN(HR_SAMPLE_SIZE - sample->made, HR_BATCH);
    for (size_t i = 0; i < count; i++) {
        uint8_t *key = sample->bytes[i];
        uint8_t number[8];
        hr_store_le64(number, sample->made++);
        hr_store_le64(key, XXH3_64bits_withSeed(number, sizeof number, 1));
        hr_store_le64(key + 8, XXH3_64bits_withSeed(number, sizeof number, 2));
        sample->keys[i] = (hashring_key){key, sample->shaper ? sample->shaper->shape_key(key)
                                                             : HR_SAMPLE_KEY_BYTES};
    }
    *keys = sample->keys;
    return count;
}

const hashring_key_source *hr_sample_for(hr_sample *sample, const hashring *one,
                                         const hashring *other) {
    const hr_settings *particular = one->settings.refuse_key ? &one->settings : &other->settings;
    sample->source = (hashring_key_source){.next = next_keys, .context = sample};
    sample->shaper = particular->refuse_key ? particular->scheme : NULL;
    sample->made = 0;
    return &sample->source;
}
