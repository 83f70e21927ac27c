// A connection to etcd's JSON gateway, for one thread.
#ifndef HR_ETCD_H
#define HR_ETCD_H

#include "base/text.h"
#include "fleet/url.h"

#include <jansson.h>

typedef struct hr_etcd hr_etcd;

// Connects only when there is something to ask.
hashring_status hr_etcd_new(const hr_url *url, hr_etcd **etcd, hashring_error *error);
void hr_etcd_free(hr_etcd *etcd);

// Takes over the request, which may be NULL for lack of memory. It tries each endpoint in turn, and
// goes on for some seconds if they lack a leader. So the request may run more than once, and after
// HASHRING_IO it may yet run. A `large` request is given more time.
hashring_status hr_etcd_transact(hr_etcd *etcd, json_t *request, bool large, json_t **reply,
                                 hashring_error *error);

// Sleeps for at most so long, and perhaps much less. True if the key may have changed.
bool hr_etcd_watch(hr_etcd *etcd, const char *key, double seconds);
// A watch that has broken stays silent until this is called, so that it cannot spin.
void hr_etcd_renew_watch(hr_etcd *etcd);
// Ends the sleep, or the next. Any thread may call it.
void hr_etcd_wake(hr_etcd *etcd);

// Keys and values travel in base64. These give NULL when memory runs out, which json_pack passes
// on.
json_t *hr_etcd_text(const char *text);
// One key or, if it ends in a slash, all that begin with it.
json_t *hr_etcd_range(const char *key);
// Operations.
json_t *hr_etcd_get(const char *key);
json_t *hr_etcd_put(const char *key, const char *bytes, size_t length);
json_t *hr_etcd_delete(const char *key);
// A comparison, such as of "VALUE" with "value", which takes the operand.
json_t *hr_etcd_compare(const char *key, const char *target, const char *field, json_t *operand);
json_t *hr_etcd_is_absent(const char *key);

// The keys that the reply's operation number `index` found: an array, or NULL for none.
json_t *hr_etcd_found(const json_t *reply, size_t index);
// Appends a found key's "key" or "value", which leaves `text` a string even if that is empty.
void hr_etcd_decode(const json_t *found, const char *field, hr_text *text);

#endif
