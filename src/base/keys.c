#include "base/keys.h"

#include "base/text.h"

#include <errno.h>

int hr_by_key(const void *left, const void *right) {
    const hr_sortable_key *a = left;
    const hr_sortable_key *b = right;
    return a->prefix != b->prefix ? HR_ORDER(a->prefix, b->prefix)
                                  : hr_compare_keys(a->key, b->key);
}

hashring_status hr_read_keys(const hashring_key_source *source, size_t most, hr_keys_fn *take,
                             void *context, hashring_error *error) {
    if (!source || !source->next) {
        return hr_fail(error, HASHRING_INVALID, "the source of keys is NULL");
    }
    HR_TRY(HR_CHECK_RESERVED(source, error));
    for (size_t count = 1; count;) {
        const hashring_key *keys = NULL;
        const double *loads = NULL;
        count = source->next(source->context, &keys, &loads);
        if (count == HASHRING_READ_FAILED) {
            return hr_fail(error, HASHRING_IO, "cannot read the keys: %s", strerror(errno));
        }
        for (size_t done = 0; done < count; done += HR_MIN(count - done, most)) {
            take(context, keys + done, loads ? loads + done : NULL, HR_MIN(count - done, most));
        }
    }
    return HASHRING_OK;
}
