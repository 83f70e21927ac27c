// Taking a state from etcd into a process.
#include "fleet/follower.h"

#include "platform/clock.h"

// A repair needs the rings of the latest state, which a restored etcd may never have had.
static void store_rings_again(hr_follower *self) {
    bool stored = true;
    for (size_t side = 0; side < HR_COUNT(self->texts) && !self->has_restored; side++) {
        hr_digest digest;
        stored &=
            !self->texts[side].length ||
            hr_pool_store_text(&self->pool, self->texts[side].bytes, &digest, NULL) == HASHRING_OK;
    }
    self->has_restored = stored;
}

static hashring_status check_trusted(const hr_follower *self, const hr_snapshot *snapshot,
                                     hashring_error *error) {
    if (snapshot->fault.status) {
        *error = snapshot->fault;
        return error->status;
    }
    return snapshot->state.serial > self->state.serial ? HASHRING_OK
                                                       : hr_gone_back(&self->pool, error);
}

typedef struct {
    hr_text text;
    hashring *ring; // NULL if requests have it already, or do not need it
} fetched;

static hashring_status fetch(hr_follower *self, const hr_state *state, size_t side, fetched *found,
                             hashring_error *error) {
    if (!hr_uses_side(state, side) || hr_equal(state->rings[side].text, self->digests[side].text)) {
        return HASHRING_OK;
    }
    HR_TRY(hr_pool_fetch(&self->pool, state->rings[side], &found->text, error));
    found->ring = hr_pool_parse(&self->pool, &found->text, error);
    if (found->ring && self->options.prepare) {
        self->options.prepare(self->options.context, found->ring);
    }
    return found->ring ? HASHRING_OK : error->status;
}

static void keep_text(hr_follower *self, size_t side, hr_digest digest, hr_text *text) {
    free(self->texts[side].bytes);
    self->texts[side] = *text;
    self->digests[side] = digest;
    *text = (hr_text){0};
}

static hashring_status publish(hr_follower *self, const hr_state *state, fetched found[2],
                               hashring_error *error) {
    HR_TRY(fetch(self, state, HR_OLD_RING, &found[HR_OLD_RING], error));
    HR_TRY(fetch(self, state, HR_NEW_RING, &found[HR_NEW_RING], error));
    HR_TRY(hashring_shared_publish_transition(self->shared, &found[HR_OLD_RING].ring,
                                              &found[HR_NEW_RING].ring, state->phase, error));
    for (size_t side = 0; side < HR_COUNT(self->texts); side++) {
        if (found[side].text.length) {
            keep_text(self, side, state->rings[side], &found[side].text);
        }
    }
    if (state->phase == HASHRING_NEW) { // where the new ring stands for the old too
        hr_text copy = {0};
        hr_text_append(&copy, self->texts[HR_NEW_RING].bytes, self->texts[HR_NEW_RING].length);
        keep_text(self, HR_OLD_RING, state->rings[HR_NEW_RING], &copy);
    }
    self->state = *state;
    self->adopted_at = hr_now();
    self->is_announced = self->has_restored = false;
    return HASHRING_OK;
}

hashring_status hr_adopt(hr_follower *self, const hr_snapshot *snapshot, hashring_error *error) {
    if (!snapshot->fault.status && hr_equal(snapshot->state.text, self->state.text)) {
        return HASHRING_OK;
    }
    hashring_status status = check_trusted(self, snapshot, error);
    if (status != HASHRING_OK) {
        store_rings_again(self);
        return status;
    }
    fetched found[2] = {0};
    status = publish(self, &snapshot->state, found, error);
    for (size_t side = 0; side < HR_COUNT(found); side++) {
        free(found[side].text.bytes);
        hashring_free(found[side].ring);
    }
    return status;
}
