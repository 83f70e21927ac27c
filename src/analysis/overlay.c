#include "analysis/overlay.h"

#include "base/text.h"

const char *hr_why_incomparable(const hashring *before, const hashring *after) {
    const hr_placement *one = &before->placement;
    const hr_placement *other = &after->placement;
    const char *reason = one->ops->why_incomparable;
    bool cells_match =
        one->ops == other->ops && one->ops->bound && one->lists.cells == other->lists.cells;
    if (!cells_match && (reason || other->ops->why_incomparable)) {
        return reason ? reason : other->ops->why_incomparable;
    }
    if (before->settings.hash != after->settings.hash) {
        return "the rings hash keys differently";
    }
    return hr_equal(before->settings.tag, after->settings.tag) ? NULL
                                                               : "the rings' hash tags differ";
}

hashring_status hr_overlay_init(hr_overlay *overlay, const hashring *before, const hashring *after,
                                hashring_error *error) {
    *overlay = (hr_overlay){.before.placement = &before->placement,
                            .after.placement = after ? &after->placement : NULL};
    HR_TRY(hr_pieces_init(&overlay->before, hashring_copies(before), error));
    return after ? hr_pieces_init(&overlay->after, hashring_copies(after), error) : HASHRING_OK;
}

void hr_overlay_rewind(hr_overlay *overlay) {
    hr_pieces_rewind(&overlay->before);
    hr_pieces_rewind(&overlay->after);
    overlay->bound = (hr_bound){0};
    overlay->order = 0;
}

static int compare_bounds(const hr_bound *a, const hr_bound *b) {
    return a->limit && b->limit ? hr_compare_keys(*a->limit, *b->limit)
                                : HR_ORDER(a->last, b->last);
}

bool hr_overlay_next(hr_overlay *overlay) {
    if (overlay->order <= 0 && !hr_pieces_next(&overlay->before)) {
        return false;
    }
    if (overlay->after.placement) {
        if (overlay->order >= 0) {
            hr_pieces_next(&overlay->after);
        }
        overlay->order = compare_bounds(&overlay->before.bound, &overlay->after.bound);
    }
    const hr_bound *bound = overlay->order <= 0 ? &overlay->before.bound : &overlay->after.bound;
    overlay->share = bound->upto - overlay->bound.upto;
    overlay->bound = *bound;
    return true;
}

void hr_overlay_free(hr_overlay *overlay) {
    hr_pieces_free(&overlay->before);
    hr_pieces_free(&overlay->after);
}
