// What Envoy's two policies share: how keys are hashed and how endpoints are named.
#ifndef HR_ENVOY_H
#define HR_ENVOY_H

#include "scheme/scheme.h"

extern const hr_hash_choice hr_envoy_hashes[];

hashring_status hr_envoy_name_server(const char *server, hashring_server_name *result,
                                     hashring_error *error);
void hr_envoy_warn(const hr_settings *settings, const hr_placement *placement,
                   const hr_warner *warner);

#endif
