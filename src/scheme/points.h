// What the schemes that place points share: numbered labels, and building the table.
#ifndef HR_POINTS_H
#define HR_POINTS_H

#include "placement/kinds.h"
#include "scheme/scheme.h"

enum { HR_LONGEST_TEMPLATE = 64, HR_LONGEST_LABEL = 4096 };

// A template such as "{node}#{i}" with the name filled in, ready to be numbered.
typedef struct {
    char text[HR_LONGEST_LABEL];
    size_t length;
    size_t numbers[HR_LONGEST_TEMPLATE / 3 + 1]; // where in `text` each {i} was, then its end
    size_t number_count;
    uint8_t rows[2 * HR_LONGEST_LABEL];
    size_t stride, rows_started;
    hashring_key batch[HR_BATCH / 2];
} hr_labels;

void hr_labels_init(hr_labels *labels, const char *template, const char *name, size_t name_length);
// Fills `batch` with labels from number `first` and below `end`, and returns how many.
size_t hr_labels_next(hr_labels *labels, size_t first, size_t end);

// A member's points, numbered from `first` up to `end`. Only hr_resize_points asks for less than
// all of them.
typedef struct {
    const hr_settings *settings;
    const hr_member *member;
    size_t first, end;
} hr_point_run;

typedef void hr_add_points_fn(const hr_point_run *run, hr_points *points);

// Each point's token is its label's hash.
void hr_add_hashed_points(const hr_point_run *run, const char *template, size_t name_length,
                          hr_points *points);

#define HR_RING_LABEL "{node}#{i}"
// With XXH3, for points in any order.
hr_hash_labels_fn hr_hash_ring_labels;

hashring_status hr_check_point_total(hr_u128 total, hashring_error *error);
// Once each member's `points` is set.
hashring_status hr_build_points(const hr_build *build, hr_add_points_fn *add,
                                hashring_error *error);
// Adds or removes the member's last points, until it has `count`.
hashring_status hr_resize_points(const hr_settings *settings, hr_placement *placement,
                                 hr_member *member, uint64_t count, hr_add_points_fn *add,
                                 hashring_error *error);
// Drops the points of members that `excluded` picks, along with the points that they beat.
hashring_status hr_exclude_members(const hr_build *build, const bool *excluded,
                                   hashring_error *error);
// Each member in turn holds as many consecutive residues as its whole weight.
hashring_status hr_build_residues(const hr_build *build, hashring_error *error);
void hr_configure_residues(hr_settings *settings);

#endif
