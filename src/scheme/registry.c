// The list of schemes.
#include "base/text.h"
#include "scheme/scheme.h"

static const hr_scheme *const schemes[] = {
    &hr_scheme_ring,          &hr_scheme_balanced,     &hr_scheme_custom,
    &hr_scheme_modulo,        &hr_scheme_range,        &hr_scheme_twemproxy,
    &hr_scheme_libmemcached,  &hr_scheme_spymemcached, &hr_scheme_ketama,
    &hr_scheme_nginx,         &hr_scheme_envoy,        &hr_scheme_cassandra,
    &hr_scheme_redis_cluster, &hr_scheme_riak,
};

const hashring_scheme *hashring_scheme_at(size_t index) {
    return index < HR_COUNT(schemes) ? &schemes[index]->about : NULL;
}

hashring_status hr_find_scheme(const char *name, const hr_scheme **scheme, hashring_error *error) {
    hr_name_list known = {0};
    for (size_t i = 0; i < HR_COUNT(schemes); i++) {
        if (!name || hr_equal(name, schemes[i]->about.name)) {
            *scheme = schemes[i];
            return HASHRING_OK;
        }
        hr_list_name(&known, schemes[i]->about.name);
    }
    return hr_fail_field(error, HASHRING_INVALID, "scheme",
                         "unknown scheme \"%.64s\"; choose from %s", name, known.text);
}

hashring_status hashring_name_server(const char *scheme, const char *server,
                                     hashring_server_name *result, hashring_error *error) {
    const hr_scheme *found;
    HR_TRY(hr_find_scheme(scheme, &found, error));
    HR_TRY(hr_check_name(server, "name", error));
    *result = (hashring_server_name){0};
    memcpy(result->name, server, strlen(server) + 1);
    return found->name_server ? found->name_server(server, result, error) : HASHRING_OK;
}
