// Envoy's configuration as protobuf messages in YAML or JSON, and finding the ones that matter in a
// bootstrap file, a fragment, a discovery response or the admin's config_dump.
#ifndef HR_ENVOY_OBJECTS_H
#define HR_ENVOY_OBJECTS_H

#include "format/draft.h"

enum { HR_ENVOY_ADDRESS_SIZE = 64 };

// Protobuf takes lb_policy or lbPolicy.
bool hr_envoy_is_field(const hr_yaml *key, hr_word field);
// Follows a path such as "load_assignment/endpoints". NULL if any step is missing or null.
const hr_yaml *hr_envoy_find(const hr_yaml *value, const char *path);
// "" for a collection.
const char *hr_envoy_text(const hr_yaml *value, const char *path);
// Wrapper types may be written bare or as {value: N}.
const hr_yaml *hr_envoy_bare(const hr_yaml *value);
bool hr_envoy_is_enum(const char *text, const char *name, const char *number);
// Writes ip:port or [ip]:port.
void hr_envoy_address(const char *host, uint32_t port, char text[HR_ENVOY_ADDRESS_SIZE]);
// Whether its @type ends so.
bool hr_envoy_has_type(const hr_yaml *value, const char *ending);
// Whether a flag is there and is not false.
bool hr_envoy_is_set(const hr_yaml *flag);

typedef enum {
    HR_CLUSTER,
    HR_ASSIGNMENT, // or, in a config_dump, the mapping that has one as its `endpoint_config`
    HR_REDIS_PROXY,
    HR_CLUSTER_STATUS, // from the admin's /clusters
    HR_OBJECT_KINDS
} hr_envoy_kind;

// The command that prints all that the importer may need of a running Envoy.
#define HR_ENVOY_FETCH                                                                             \
    "curl 'http://ADMIN:PORT/config_dump?include_eds' "                                            \
    "'http://ADMIN:PORT/clusters?format=json' | hashring import envoy -"

typedef struct {
    const hr_yaml **items;
    size_t count, capacity;
} hr_envoy_list;

// Zero-initialise `lists`, and free each one's items.
bool hr_envoy_collect(const hr_yaml *documents, hr_envoy_list lists[HR_OBJECT_KINDS]);

// Sets the key hash and hash tag, if the cluster is behind a Redis proxy.
hashring_status hr_envoy_read_proxies(hr_draft *draft, const hr_yaml *cluster,
                                      hr_envoy_list proxies, hashring_error *error);

// For a ring_hash cluster whose nodes were read from `assignment`, in a config_dump: puts them in
// the order in which Envoy gives out points.
hashring_status hr_envoy_order_hosts(hr_draft *draft, const hr_yaml *cluster,
                                     const hr_yaml *assignment, hr_envoy_list statuses,
                                     hashring_error *error);

#endif
