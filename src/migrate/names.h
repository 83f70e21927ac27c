// The names of the keys that a migration adds. They are stored on servers, so they must not change.
#ifndef MIGRATE_NAMES_H
#define MIGRATE_NAMES_H

#include "migrate/migrate.h"

#define MARKER_KEY "__hashring_migration__"
#define MARKER_NAME ((hashring_key){MARKER_KEY, sizeof MARKER_KEY - 1})

enum { ATTEMPT_SIZE = 32, PREFIX_SIZE = 96 };

bool is_marker(hashring_key name);

// A value that is set aside is renamed to __hashring__:ATTEMPT:KIND:N:KEY.
typedef struct {
    migrate_kind kind; // KIND_NONE for any other name, which is then its own `key`
    hashring_key attempt, key;
    uint64_t serial, number; // of two values of a key, the later one has the higher pair
} parsed_name;

parsed_name parse_name(hashring_key name);
// All that goes before KEY.
hashring_key write_prefix(char text[PREFIX_SIZE], const char *attempt, migrate_kind kind,
                          uint64_t number);

#endif
