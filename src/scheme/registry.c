// The list of schemes.
#include "base/text.h"
#include "scheme/scheme.h"

extern const hr_scheme hr_scheme_ring, hr_scheme_custom, hr_scheme_balanced, hr_scheme_modulo,
    hr_scheme_range, hr_scheme_twemproxy, hr_scheme_libmemcached, hr_scheme_spymemcached,
    hr_scheme_ketama, hr_scheme_nginx, hr_scheme_envoy, hr_scheme_cassandra,
    hr_scheme_redis_cluster, hr_scheme_riak, hr_scheme_jump, hr_scheme_maglev, hr_scheme_rendezvous,
    hr_scheme_haproxy, hr_scheme_dalli;

static const hr_scheme *const schemes[] = {
    &hr_scheme_ring,   &hr_scheme_balanced,  &hr_scheme_custom,       &hr_scheme_modulo,
    &hr_scheme_range,  &hr_scheme_twemproxy, &hr_scheme_libmemcached, &hr_scheme_spymemcached,
    &hr_scheme_ketama, &hr_scheme_dalli,     &hr_scheme_nginx,        &hr_scheme_haproxy,
    &hr_scheme_envoy,  &hr_scheme_maglev,    &hr_scheme_cassandra,    &hr_scheme_redis_cluster,
    &hr_scheme_riak,   &hr_scheme_jump,      &hr_scheme_rendezvous,
};

const hashring_scheme *hashring_scheme_at(size_t index) {
    return index < HR_COUNT(schemes) ? &schemes[index]->about : NULL;
}

// Past the last for an unknown name.
static size_t index_of(const char *name) {
    size_t index = 0;
    while (name && index < HR_COUNT(schemes) && !hr_equal(name, schemes[index]->about.name)) {
        index++;
    }
    return index;
}

const hashring_scheme *hashring_find_scheme(const char *name) {
    return hashring_scheme_at(index_of(name));
}

bool hashring_scheme_takes(const hashring_scheme *scheme, const char *field) {
    const char *const *taken = scheme->fields;
    while (*taken && !hr_equal(*taken, field)) {
        taken++;
    }
    return *taken != NULL;
}

static hr_name_list schemes_with(uint32_t abilities) {
    hr_name_list list = {0};
    for (size_t i = 0; i < HR_COUNT(schemes); i++) {
        if ((schemes[i]->about.abilities & abilities) == abilities) {
            hr_list_name(&list, schemes[i]->about.name);
        }
    }
    return list;
}

hashring_status hr_find_scheme(const char *name, const hr_scheme **scheme, hashring_error *error) {
    size_t index = index_of(name);
    if (index == HR_COUNT(schemes)) {
        *scheme = NULL;
        return hr_fail_field(error, HASHRING_INVALID, "scheme",
                             "unknown scheme \"%.64s\"; choose from %s", name,
                             schemes_with(0).text);
    }
    *scheme = schemes[index];
    return HASHRING_OK;
}

hashring_status hr_require_ability(const hr_settings *settings, hashring_ability ability,
                                   const char *verb, hashring_error *error) {
    return settings->abilities & ability
               ? HASHRING_OK
               : hr_fail(error, HASHRING_UNSUPPORTED, "the %s scheme cannot %s; these can: %s",
                         settings->config.scheme, verb, schemes_with(ability).text);
}

hashring_status hashring_name_server(const char *scheme, const char *server,
                                     hashring_server_name *result, hashring_error *error) {
    const hr_scheme *found;
    HR_TRY(hr_find_scheme(scheme, &found, error));
    HR_TRY(hr_check_name(server, "name", error));
    if (found->name_server && strstr(server, "://")) { // not quoted, as it may hold a password
        return hr_fail(error, HASHRING_INVALID,
                       "a server of the %s scheme is host:port or a socket's path, and not a URL",
                       scheme);
    }
    *result = (hashring_server_name){0};
    memcpy(result->name, server, strlen(server) + 1);
    return found->name_server ? found->name_server(server, result, error) : HASHRING_OK;
}
