#include "format/document.h"

static int value_of(char digit) {
    unsigned decimal = (unsigned char)digit - (unsigned)'0';
    unsigned letter = ((unsigned char)digit | 0x20U) - 'a';
    return decimal < 10 ? (int)decimal : letter < 6 ? (int)letter + 10 : -1;
}

bool hr_hex_decode(const char *text, size_t length, uint8_t *bytes) {
    for (size_t at = 0; at < length; at += 2) {
        int high = value_of(text[at]);
        int low = at + 1 < length ? value_of(text[at + 1]) : -1;
        if (high < 0 || low < 0) {
            return false;
        }
        bytes[at / 2] = (uint8_t)(high << 4 | low);
    }
    return true;
}

void hr_hex_append(hr_text *text, hashring_key bytes) {
    for (size_t i = 0; i < bytes.length; i++) {
        hr_text_printf(text, "%02x", ((const uint8_t *)bytes.data)[i]);
    }
}
