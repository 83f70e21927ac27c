// Puts a pool in any phase, which no public call does.
#include "bench.h"

#include "fleet/pool.h"

static hashring_status enter(hr_pool *pool, const hashring *ring, hashring_phase phase,
                             hashring_error *error) {
    enum { PATIENCE = 60 }; // seconds
    hr_state state;
    hr_digest digest;
    HR_TRY(hr_pool_state(pool, &state, error));
    HR_TRY(hr_pool_store(pool, ring, &digest, error));
    hr_state next = hr_change_to(&state, digest, phase);
    next.hold_ms = 1000 * PATIENCE;
    HR_TRY(hr_pool_switch(pool, &state, next, error));
    return hr_pool_await(pool, &state, PATIENCE, error);
}

hashring_status enter_phase(const char *url, const hashring *ring, hashring_phase phase,
                            hashring_error *error) {
    hr_pool pool;
    hashring_status status = hr_pool_open(&pool, url, error);
    status = status ? status : enter(&pool, ring, phase, error);
    hr_pool_close(&pool);
    return status;
}
