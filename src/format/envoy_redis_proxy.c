// Envoy's Redis proxy hashes keys itself, with another function than the ring's points have.
#include "format/envoy_objects.h"

static const char key_hash[] = "murmur2_64";

typedef struct {
    const hr_draft *draft;
    const char *cluster;
    bool is_used;
} search;

// Routes, mirrors and read policies all name their cluster in the same way.
static hashring_status find_uses(search *uses, const hr_yaml *value, hashring_error *error) {
    static const char *const rewriting[] = {"remove_prefix", "key_formatter"};
    bool was_used = uses->is_used;
    uses->is_used = hr_equal(hr_envoy_text(value, "cluster"), uses->cluster) ||
                    hr_equal(hr_envoy_text(value, "catch_all_cluster"), uses->cluster);
    for (size_t i = 0; value->kind != HR_SCALAR && i < value->count; i++) {
        HR_TRY(find_uses(uses, &value->items[i], error));
    }
    for (size_t i = 0; uses->is_used && i < HR_COUNT(rewriting); i++) {
        const hr_yaml *setting = hr_envoy_find(value, rewriting[i]);
        if (hr_envoy_is_set(setting) && !hr_is_ignored(uses->draft, rewriting[i])) {
            return hr_fail_line(error, HASHRING_UNSUPPORTED, setting->line,
                                "with `%s` the proxy changes a key before it hashes it; to look up "
                                "keys as the servers store them, add the option `ignore %s`",
                                rewriting[i], rewriting[i]);
        }
    }
    uses->is_used |= was_used;
    return HASHRING_OK;
}

static bool speaks_redis(const hr_yaml *cluster) {
    return hr_yaml_get(hr_envoy_find(cluster, "typed_extension_protocol_options"),
                       "envoy.filters.network.redis_proxy");
}

hashring_status hr_envoy_read_proxies(hr_draft *draft, const hr_yaml *cluster,
                                      hr_envoy_list proxies, hashring_error *error) {
    hashring_config *config = &draft->config;
    const char *name = hr_envoy_text(cluster, "name");
    for (size_t i = 0; name && i < proxies.count; i++) {
        const hr_yaml *untyped = hr_envoy_find(proxies.items[i], "config");
        untyped = untyped ? untyped : hr_envoy_find(proxies.items[i], "typed_config");
        const hr_yaml *proxy = untyped ? untyped : proxies.items[i];
        search uses = {.draft = draft, .cluster = name};
        HR_TRY(find_uses(&uses, proxy, error));
        HR_TRY(hr_check_not_elided(draft, proxy->line, hr_yaml_last_line(proxy), error));
        if (!uses.is_used) {
            continue;
        }
        bool has_tags = hr_envoy_is_set(hr_envoy_find(proxy, "settings/enable_hashtagging"));
        if (config->hash && has_tags != (config->hash_tag != NULL)) {
            return hr_fail_line(
                error, HASHRING_UNSUPPORTED, proxy->line,
                "two Redis proxies of the cluster differ in enable_hashtagging, and "
                "so place keys differently; import a file with only one");
        }
        config->hash = key_hash;
        config->hash_tag = has_tags ? "{}" : NULL;
    }
    if (config->hash || !speaks_redis(cluster)) {
        return HASHRING_OK;
    }
    config->hash = key_hash;
    return hr_is_ignored(draft, "enable_hashtagging")
               ? HASHRING_OK
               : hr_fail_line(
                     error, HASHRING_UNSUPPORTED, cluster->line,
                     "the cluster is behind a Redis proxy that the file does not show; import its "
                     "listener too or, if that has no hash tags, add the option `ignore "
                     "enable_hashtagging`");
}
