// etcd://HOST:PORT[,HOST:PORT...]/POOL
#ifndef HR_URL_H
#define HR_URL_H

#include "base/error.h"

enum { HR_MOST_ENDPOINTS = 16, HR_LONGEST_POOL = 128 };

typedef struct {
    bool has_tls;
    char endpoints[HR_MOST_ENDPOINTS][HASHRING_MAX_NAME_BYTES + 8]; // host:port
    size_t endpoint_count;
    char pool[HR_LONGEST_POOL + 1];
} hr_url;

hashring_status hr_parse_url(const char *text, hr_url *url, hashring_error *error);

#endif
