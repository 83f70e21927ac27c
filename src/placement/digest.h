// The steps of a fingerprint. Migrations store it, so none of them may ever change. Callers add up
// their terms, so that the order of cells, nodes and pins plays no part.
#ifndef HR_DIGEST_H
#define HR_DIGEST_H

#include "base/xxh.h"
#include "placement/placement.h"

static inline uint64_t hr_mix(uint64_t digest, uint64_t value) {
    uint8_t bytes[16];
    hr_store_le64(bytes, digest);
    hr_store_le64(bytes + 8, value);
    return XXH3_64bits(bytes, sizeof bytes);
}

static inline uint64_t hr_digest_string(const char *string) {
    return string ? XXH3_64bits(string, strlen(string)) : 0;
}

// Mixes in the names of a cell's stored list, or else of its primary.
static inline uint64_t hr_mix_owners(uint64_t digest, const hr_placement *placement, size_t cell) {
    for (size_t rank = 0; rank < placement->lists.width; rank++) {
        size_t owner =
            rank ? hr_list_of(&placement->lists, cell)[rank] : hr_primary_of(placement, cell);
        const hr_member *member = placement->members[owner];
        digest = hr_mix(digest, owner ? XXH3_64bits(member->name, member->name_length) : 0);
    }
    return digest;
}

// Of every cell's number and list. `kind` tells apart the kinds that number their cells.
uint64_t hr_digest_cells(const hr_placement *placement, uint64_t kind);

#endif
