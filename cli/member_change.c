// The one change that makes a ring's members those of a list.
#include "editing.h"

hashring_change cli_change_members(const char *path, const hashring *ring) {
    size_t old_count = hashring_node_count(ring);
    size_t count;
    hashring_node *listed = cli_read_members(path, ring, &count);
    hashring_node *staying = cli_keep(old_count, sizeof *staying); // by place; no name if it leaves
    size_t newcomers = 0;
    for (size_t i = 0; i < count; i++) {
        const hashring_node *member = hashring_find_node(ring, listed[i].name);
        if (member) {
            staying[hashring_node_index(ring, member)] = listed[i];
        } else {
            listed[newcomers++] = listed[i];
        }
    }
    if (newcomers == count) {
        cli_warn(NULL, "the list names none of the ring's members, so every key moves");
    }
    // A change adds only at the end. For a newcomer to take a leaver's place, all the nodes after
    // it leave and join again, which those with pins cannot.
    bool fills_places =
        newcomers && hashring_can(ring, HASHRING_NUMBERED_NODES) && hashring_pin_count(ring) == 0;
    hashring_node *add = cli_keep(count, sizeof *add);
    const char **remove = cli_keep(old_count, sizeof *remove);
    hashring_change change = {.add = add, .update = staying, .remove = remove};
    size_t placed = 0;
    for (size_t i = 0; i < old_count; i++) {
        if (staying[i].name && !placed) {
            staying[change.update_count++] = staying[i];
            continue;
        }
        remove[change.remove_count++] = hashring_node_at(ring, i)->name;
        if (staying[i].name) {
            add[change.add_count++] = staying[i];
        } else if (fills_places && placed < newcomers) {
            add[change.add_count++] = listed[placed++];
        }
    }
    while (placed < newcomers) {
        add[change.add_count++] = listed[placed++];
    }
    return change;
}
