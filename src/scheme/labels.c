// Writing a node's numbered labels a batch at a time, and hashing them.
#include "base/text.h"
#include "base/xxh.h"
#include "scheme/points.h"

enum { MOST_DIGITS = 8 }; // of a number below HASHRING_MAX_POINTS

void hr_labels_init(hr_labels *labels, const char *template, const char *name, size_t name_length) {
    labels->length = 0;
    labels->number_count = 0;
    labels->rows_started = 0;
    while (*template) {
        if (hr_starts_with(template, "{node}")) {
            memcpy(labels->text + labels->length, name, name_length);
            labels->length += name_length;
            template += strlen("{node}");
        } else if (hr_starts_with(template, "{i}")) {
            labels->numbers[labels->number_count++] = labels->length;
            template += strlen("{i}");
        } else {
            labels->text[labels->length++] = *template ++;
        }
    }
    labels->numbers[labels->number_count] = labels->length;
    labels->stride = labels->length + (labels->number_count + 1) * MOST_DIGITS;
}

typedef struct {
    uint64_t text; // the digits, as they lie in a little-endian word
    size_t length;
} numeral;

// Splits the number into eight digits side by side in one word.
static numeral numeral_of(uint64_t number) {
    uint64_t halves = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = halves * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000F000F000F000F;
    uint64_t digits = tens | (pairs - 10 * tens) << 8;
    unsigned leading_zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    return (numeral){(digits | 0x3030303030303030) >> 8 * leading_zeros,
                     MOST_DIGITS - leading_zeros};
}

// What follows the first {i}, for the few templates that do not end there. Returns the length.
static size_t finish_label(const hr_labels *labels, uint8_t *row, size_t length, numeral number) {
    for (size_t n = 0; n < labels->number_count; n++) {
        size_t between = labels->numbers[n + 1] - labels->numbers[n];
        hr_store_le64(row + length, number.text);
        memcpy(row + length + number.length, labels->text + labels->numbers[n], between);
        length += number.length + between;
    }
    return length;
}

size_t hr_labels_next(hr_labels *labels, size_t first, size_t end) {
    const size_t stride = labels->stride;
    const size_t prefix = labels->numbers[0];
    const bool ends_in_number = labels->number_count == 1 && prefix == labels->length;
    size_t count =
        HR_MIN(end - first, HR_MIN(HR_COUNT(labels->batch), sizeof labels->rows / stride));
    for (; labels->rows_started < count; labels->rows_started++) {
        memcpy(labels->rows + labels->rows_started * stride, labels->text, prefix);
    }
    for (size_t i = 0; i < count;) {
        // Within a run of ten, only the last digit changes.
        numeral number = numeral_of(first + i);
        uint64_t one = (uint64_t)1 << 8 * (number.length - 1);
        size_t run_end = HR_MIN(count, i + 10 - (first + i) % 10);
        for (; i < run_end; i++, number.text += one) {
            uint8_t *row = labels->rows + i * stride;
            hr_store_le64(row + prefix, number.text);
            labels->batch[i] =
                (hashring_key){row, ends_in_number ? prefix + number.length
                                                   : finish_label(labels, row, prefix, number)};
        }
    }
    return count;
}

void hr_add_hashed_points(const hr_point_run *run, const char *template, size_t name_length,
                          hr_points *points) {
    const hr_hash *hash =
        run->settings->point_hash ? run->settings->point_hash : run->settings->hash;
    hr_u128 lowering = run->settings->lowers_tokens ? hr_hash_step(hash) : 0;
    uint16_t owner = run->member->id;
    hr_labels labels;
    hr_labels_init(&labels, template, run->member->name, name_length);
    hr_points filling = *points;
    for (size_t next = run->first; next < run->end;) {
        hr_u128 tokens[HR_BATCH];
        size_t count = hr_labels_next(&labels, next, run->end);
        hr_hash_many(hash, labels.batch, count, tokens);
        for (size_t i = 0; i < count; i++) {
            hr_points_add(&filling, tokens[i] - lowering, owner);
        }
        next += count;
    }
    points->count = filling.count;
}

// Labels are written some way ahead of being hashed, or the processor would wait for each store.
__attribute__((flatten)) void hr_hash_ring_labels(hr_member *const *members, hr_point *points,
                                                  size_t count) {
    enum { ROWS = 16 };
    uint8_t rows[ROWS][HASHRING_MAX_NAME_BYTES + 1 + MOST_DIGITS];
    size_t lengths[ROWS];
    for (size_t batch; count > 0; count -= batch, points += batch) {
        batch = HR_MIN(count, ROWS);
        for (size_t i = 0; i < batch; i++) {
            const hr_member *member = members[points[i].owner];
            size_t length = member->name_length;
            memcpy(rows[i], member->name, HR_NAME_ROOM);
            if (length > HR_NAME_ROOM) {
                memcpy(rows[i], member->name, length);
            }
            numeral number = numeral_of(points[i].index);
            hr_store_le64(rows[i] + length, number.text << 8 | '#');
            lengths[i] = length + 1 + number.length;
        }
        for (size_t i = 0; i < batch; i++) {
            points[i].high = XXH3_64bits(rows[i], lengths[i]);
        }
    }
}
