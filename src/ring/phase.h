// Which rings each phase uses.
#ifndef HR_PHASE_H
#define HR_PHASE_H

#include "hashring.h"
#include "platform/compiler.h"

HR_INLINE bool hr_reads_new(hashring_phase phase) {
    return phase == HASHRING_NEW || phase == HASHRING_BOTH_NEW;
}

HR_INLINE bool hr_writes_both(hashring_phase phase) {
    return phase == HASHRING_BOTH_OLD || phase == HASHRING_BOTH_NEW;
}

HR_INLINE bool hr_uses_both(hashring_phase phase) {
    return phase != HASHRING_NEW && phase != HASHRING_OLD && phase != HASHRING_COPY;
}

#endif
