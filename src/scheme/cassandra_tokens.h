// Cassandra's tokens: reading them, and choosing them for new nodes.
#ifndef HR_CASSANDRA_TOKENS_H
#define HR_CASSANDRA_TOKENS_H

#include "scheme/scheme.h"

// False if it is not one of the partitioner's tokens.
bool hr_cassandra_parse_token(const hr_settings *settings, const char *text, hr_u128 *position);
// Gives each member that has `num_tokens` that many tokens instead. The others' must be valid.
hashring_status hr_cassandra_choose_tokens(const hr_build *build, hashring_error *error);

#endif
