// Connections to the nodes' Redis servers. One thread may attach while another asks.
#ifndef SERVERS_H
#define SERVERS_H

#include <hashring.h>
#include <hiredis/hiredis.h>

// Points each node's user data at its server.
void attach_servers(void *unused, hashring *ring);
bool is_down(void *unused, const hashring_node *node);
// NULL if the server fails, and then it counts as down for a while.
redisReply *ask(const hashring_node *node, const char *format, ...);

#endif
