// Reading and writing a key on its live list in one ring.
//
// A record is a version and then the value, so the newer of two sorts later. A delete is a version
// alone, and is kept, or an older copy would bring the value back.
#ifndef QUORUM_H
#define QUORUM_H

#include "servers.h"

enum { COPIES = 3, QUORUM = 2, VERSION_LENGTH = 30 };

typedef struct {
    bool has_quorum, is_on_all_owners;
} written;

// `value` is NULL for a delete. The caller frees the record.
char *new_record(const char *value);
// Each node keeps the newer record. A stand-in also keeps a hint, which names the node it is for.
written quorum_write(const hashring *ring, const char *key, const char *record);
// The newest record, "" if there is none, or NULL without a quorum. The caller frees it.
char *quorum_read(const hashring *ring, const char *key);

#endif
