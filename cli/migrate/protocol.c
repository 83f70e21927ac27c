// What the two protocols share, other than sockets.
#include "protocol.h"

void take_turn(server *at) {
    pthread_mutex_lock(&at->turn);
}

bool end_turn(server *at, bool result) {
    at->last_used = cli_now();
    pthread_mutex_unlock(&at->turn);
    return result;
}

client *add_client(client_list *clients) {
    clients->items = cli_resize(clients->items, clients->count + 1, sizeof(client));
    return memset(&clients->items[clients->count++], 0, sizeof(client));
}

bool next_target(server *const targets[], size_t count, server **to) {
    server *next = NULL;
    for (size_t i = 0; i < count; i++) {
        if ((!*to || targets[i]->index > (*to)->index) &&
            (!next || targets[i]->index < next->index)) {
            next = targets[i];
        }
    }
    *to = next;
    return next != NULL;
}

const char *find_field(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++) {
        if (at == text || at[-1] == ' ' || at[-1] == '\n') {
            return at + strlen(name);
        }
    }
    return NULL;
}

uint64_t number_field(const char *text, const char *name) {
    const char *value = find_field(text, name);
    return value ? strtoull(value, NULL, 10) : 0;
}

void copy_field(const char *text, const char *name, char *value, size_t size) {
    const char *found = find_field(text, name);
    snprintf(value, size, "%.*s", found ? (int)strcspn(found, " \r\n") : 0, found ? found : "");
}
