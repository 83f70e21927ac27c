// The encoding of YAML's !!binary, which libyaml leaves to its caller.
#include "format/document.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

size_t hr_base64_decode(const char *text, size_t length, char *bytes) {
    size_t count = 0;
    uint32_t bits = 0;
    unsigned bit_count = 0;
    bool padded = false;
    for (size_t i = 0; i < length; i++) {
        const char *digit = text[i] ? strchr(alphabet, text[i]) : NULL;
        if (digit && !padded) {
            bits = bits << 6 | (uint32_t)(digit - alphabet);
            bit_count += 6;
        } else if (text[i] == '=') {
            padded = true;
        } else if (text[i] != ' ' && text[i] != '\n') {
            return SIZE_MAX;
        }
        if (bit_count >= 8) {
            bit_count -= 8;
            bytes[count++] = (char)(bits >> bit_count);
        }
    }
    return bit_count == 6 ? SIZE_MAX : count;
}

void hr_base64_append(hr_text *text, hashring_key bytes) {
    const uint8_t *data = bytes.data;
    for (size_t at = 0; at < bytes.length; at += 3) {
        size_t count = HR_MIN(bytes.length - at, 3);
        uint32_t bits = 0;
        char group[] = "====";
        for (size_t i = 0; i < count; i++) {
            bits |= (uint32_t)data[at + i] << (16 - 8 * i);
        }
        for (size_t i = 0; i <= count; i++) {
            group[i] = alphabet[bits >> (18 - 6 * i) & 63];
        }
        hr_text_append(text, group, 4);
    }
}
