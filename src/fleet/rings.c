// Ring files in etcd, cut into pieces because a request may have only 1.5 MiB.
#include "fleet/pool.h"
#include "hashring-fleet.h"

enum { PIECE_BYTES = 512 << 10, SMALL_BYTES = 32 << 10 };

static hr_pool_key key_of_piece(const hr_pool *pool, hr_digest digest, size_t offset) {
    return hr_key_in(pool, "rings/%s/%zu", digest.text, offset / PIECE_BYTES);
}

// A ring is deleted when the state stops naming it, which may be since the caller read the state.
static hashring_status explain_absence(hr_pool *pool, hr_digest digest, hashring_error *error) {
    hr_state state;
    hashring_error fault;
    hashring_status status = hr_pool_state(pool, &state, &fault);
    if (status == HASHRING_IO) {
        return hr_fail(error, status, "%s", fault.message);
    }
    return status == HASHRING_OK && !hr_equal(state.rings[HR_OLD_RING].text, digest.text) &&
                   !hr_equal(state.rings[HR_NEW_RING].text, digest.text)
               ? hr_changed_meanwhile(pool, error)
               : hr_fail(error, HASHRING_INVALID,
                         "the ring at %s in etcd is missing or damaged; publish it again",
                         hr_key_in(pool, "rings/%s/", digest.text).text);
}

hashring_status hr_pool_fetch(hr_pool *pool, hr_digest digest, hr_text *text,
                              hashring_error *error) {
    size_t length = hr_length_of(digest);
    for (size_t offset = 0; offset < length && text->length == offset; offset += PIECE_BYTES) {
        json_t *request =
            json_pack("{s[o]}", "success", hr_etcd_get(key_of_piece(pool, digest, offset).text));
        json_t *reply;
        HR_TRY(hr_pool_transact(pool, request, length > SMALL_BYTES, &reply, error));
        hr_etcd_decode(json_array_get(hr_etcd_found(reply, 0), 0), "value", text);
        json_decref(reply);
    }
    if (text->failed) {
        return hr_no_memory(error);
    }
    return hr_equal(hr_digest_of(text->bytes, text->length).text, digest.text) && length
               ? HASHRING_OK
               : explain_absence(pool, digest, error);
}

hashring_status hr_pool_store_text(hr_pool *pool, const char *text, hr_digest *digest,
                                   hashring_error *error) {
    size_t length = strlen(text);
    *digest = hr_digest_of(text, length);
    for (size_t offset = 0; offset < length; offset += PIECE_BYTES) {
        json_t *put = hr_etcd_put(key_of_piece(pool, *digest, offset).text, text + offset,
                                  HR_MIN(length - offset, PIECE_BYTES));
        HR_TRY(hr_pool_transact(pool, json_pack("{s[o]}", "success", put), length > SMALL_BYTES,
                                NULL, error));
    }
    return HASHRING_OK;
}

hashring *hr_pool_parse(const hr_pool *pool, const hr_text *text, hashring_error *error) {
    return hashring_parse(text->bytes, text->length,
                          &(hashring_read_options){.name = pool->url.pool}, error);
}

hashring_status hr_pool_load(hr_pool *pool, hr_digest digest, hashring **ring,
                             hashring_error *error) {
    hr_text text = {0};
    hashring_error fault;
    *ring = hr_pool_fetch(pool, digest, &text, &fault) == HASHRING_OK
                ? hr_pool_parse(pool, &text, &fault)
                : NULL;
    free(text.bytes);
    return *ring ? HASHRING_OK : hr_fail(error, fault.status, "%s", fault.message);
}

// With no pool it only digests.
hashring_status hr_pool_store(hr_pool *pool, const hashring *ring, hr_digest *digest,
                              hashring_error *error) {
    hashring_error fault;
    char *text = hashring_dump(ring, &fault);
    if (!text) {
        return hr_fail(error, fault.status, "%s", fault.message);
    }
    *digest = hr_digest_of(text, strlen(text));
    hashring_status status = pool ? hr_pool_store_text(pool, text, digest, error) : HASHRING_OK;
    hashring_string_free(text);
    return status;
}

hashring_status hr_digest_ring(const hashring *ring, hr_digest *digest, hashring_error *error) {
    return hr_pool_store(NULL, ring, digest, error);
}

static hashring_status load_current(hr_pool *pool, hashring **ring, hashring_error *error) {
    hashring_status status = HASHRING_STALE;
    for (hr_state state; status == HASHRING_STALE;) {
        HR_TRY(hr_pool_state(pool, &state, error));
        status = hr_pool_load(pool, state.rings[hr_side_in_use(&state)], ring, error);
    }
    return status;
}

hashring *hashring_fleet_load(const char *url, hashring_error *error) {
    hr_pool pool;
    hashring *ring = NULL;
    if (hr_pool_open(&pool, url, error) == HASHRING_OK) {
        load_current(&pool, &ring, error);
    }
    hr_pool_close(&pool);
    return ring;
}
