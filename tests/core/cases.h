// The pinned and conformance cases, as write_cases.py spells them in C.
#ifndef CASES_H
#define CASES_H

#include "hashring.h"

typedef struct {
    hashring_key key;
    const char *names; // with tabs between them
} core_answer;

typedef struct {
    const char *name;
    hashring_config config;
    uint64_t fingerprint;
    const core_answer *pins, *answers;
    size_t pin_count, answer_count;
} core_case;

extern const core_case core_cases[];
extern const size_t core_case_count;

#endif
