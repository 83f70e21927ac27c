#include "fleet/url.h"

#include "base/text.h"
#include "hashring-fleet.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

bool hashring_is_url(const char *text) {
    return text && (hr_starts_with(text, "etcd://") || hr_starts_with(text, "etcds://"));
}

static bool add_endpoint(hr_url *url, const char *text, size_t length) {
    size_t host = text[0] == '[' ? 1 + strspn(text + 1, PLAIN ":") : strspn(text, PLAIN);
    if (text[0] == '[' && text[host++] != ']') {
        return false;
    }
    hr_u128 port = 2379;
    if (!host || host > HASHRING_MAX_NAME_BYTES || url->endpoint_count == HR_MOST_ENDPOINTS ||
        (host < length && (text[host] != ':' || !hr_parse_number(text + host + 1, length - host - 1,
                                                                 UINT16_MAX, &port)))) {
        return false;
    }
    snprintf(url->endpoints[url->endpoint_count++], sizeof *url->endpoints, "%.*s:%u", (int)host,
             text, (unsigned)port);
    return port != 0;
}

hashring_status hr_parse_url(const char *text, hr_url *url, hashring_error *error) {
    if (text && strchr(text, '@')) { // which is not repeated, as it may hold a password
        return hr_fail(error, HASHRING_INVALID,
                       "an etcd URL takes no user or password; set ETCDCTL_USER instead");
    }
    bool is_valid = hashring_is_url(text);
    *url = (hr_url){.has_tls = is_valid && hr_starts_with(text, "etcds")};
    const char *at = is_valid ? strchr(text, '/') + 1 : "";
    while (is_valid && (url->endpoint_count == 0 || *at == ',')) {
        size_t length = strcspn(++at, ",/");
        is_valid = add_endpoint(url, at, length);
        at += length;
    }
    size_t length = is_valid && *at == '/' ? strspn(++at, PLAIN) : 0;
    if (!length || length > HR_LONGEST_POOL || (at[length] && !hr_equal(at + length, "/"))) {
        return hr_fail(
            error, HASHRING_INVALID,
            "\"%.300s\" is not etcd://HOST:PORT[,HOST:PORT...]/POOL, with at most %d hosts and a "
            "POOL of at most %d letters, digits, dots, dashes and underscores",
            text ? text : "", HR_MOST_ENDPOINTS, HR_LONGEST_POOL);
    }
    memcpy(url->pool, at, length);
    return HASHRING_OK;
}
