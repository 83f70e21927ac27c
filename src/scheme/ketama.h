// What the ketama family shares. Its members differ in the stem of their labels, in how many groups
// of four points a node gets, and in who wins a collision.
#ifndef HR_KETAMA_H
#define HR_KETAMA_H

#include "scheme/points.h"

#define HR_KETAMA_LABEL "{node}-{i}"

// The rounding is part of the result: 25 equal nodes get 39 groups each under the first, 40 under
// the second.
typedef enum {
    HR_FLOAT_STEPS,   // twemproxy, libmemcached, spymemcached: every product is a float
    HR_DOUBLE_PRODUCT // libketama
} hr_ketama_rounding;

// Sets each member's `points` from its share of the weight.
hashring_status hr_ketama_count(hr_members members, hr_ketama_rounding rounding,
                                hashring_error *error);
void hr_give_each(hr_members members, uint64_t points);
bool hr_any_weighted(hr_members members);
// libmemcached leaves the default port out of its labels.
size_t hr_length_without_default_port(const char *name);
// A `name_server` that stops twemproxy's host:port:weight from being taken for a name.
hashring_status hr_refuse_weight_suffix(const char *server, hashring_server_name *result,
                                        hashring_error *error);
// Their CRC-32 keeps only 15 bits.
void hr_warn_of_narrow_hash(const hr_settings *settings, const hr_placement *placement,
                            const hr_warner *warner);
hr_add_points_fn hr_ketama_whole_name, hr_ketama_without_default_port;

// The key hashes that twemproxy and libmemcached both have, under the same names.
// clang-format off
#define HR_CHAR_HASH(name, id) {name, &hr_hash_##id##_signed, &hr_hash_##id##_unsigned}
#define HR_COMMON_KEY_HASHES                     \
    {"md5", &hr_hash_md5_first_word, NULL},      \
    HR_CHAR_HASH("fnv1_64", fnv1_64_low),        \
    HR_CHAR_HASH("fnv1a_64", fnv1a_64_low),      \
    HR_CHAR_HASH("fnv1_32", fnv1_32),            \
    HR_CHAR_HASH("fnv1a_32", fnv1a_32),          \
    HR_CHAR_HASH("hsieh", hsieh),                \
    {"murmur", &hr_hash_murmur2, NULL},          \
    {"jenkins", &hr_hash_lookup3, NULL}
#define HR_CHAR_OPTION {.name = "char", .choices = {"signed", "unsigned"}}
// clang-format on
// For a client that always hashes the port.
void hr_warn_unless_host_and_port(const char *client, hr_members members, const hr_warner *warner);

#endif
