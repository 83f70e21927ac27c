// The methods that change a ring. The ring holds one reference to the name of each member.
#include "binding.h"

#include "base/text.h"

static bool prepare_nodes(PyObject *self, PyObject *scratch, hashring_node *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        nodes[i].user_data = hrpy_keep(scratch, PyUnicode_FromString(nodes[i].name));
        if (!nodes[i].user_data) {
            return false;
        }
    }
    // The scheme's own copy of its name outlasts the ring, which a warning's handler may replace.
    const hashring_scheme *scheme =
        hashring_find_scheme(hashring_get_config(hrpy_begin_reading(self))->scheme);
    hrpy_end_reading(self);
    return hrpy_warn_of_names(scheme->name, nodes, count);
}

// pymemcache adds a server twice if threads revive it together, or if the user does so first.
static bool is_already_there(const hashring *ring, const hashring_node *node) {
    const double half_a_millionth = 5e-7;
    const hashring_node *member = hashring_find_node(ring, node->name);
    return member && fabs(member->weight - node->weight) <= half_a_millionth &&
           member->drained == node->drained && member->down == node->down &&
           member->id == node->id && hr_equal(member->zone, node->zone) &&
           hr_equal(member->address, node->address) &&
           hr_equal(member->datacenter, node->datacenter) && !node->tokens && !node->partitions &&
           !node->starts;
}

static PyObject *add_node(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    hashring_node node;
    hrpy_change change;
    if (!hrpy_read_node(scratch, args, kwargs, &node) || !prepare_nodes(self, scratch, &node, 1) ||
        !hrpy_begin_change(self, &change)) {
        return NULL;
    }
    if (is_already_there(change.ring, &node)) {
        return hrpy_end_change(self, &change, HASHRING_OK);
    }
    hashring_status status = hashring_add_node(change.ring, &node, &change.error);
    if (status == HASHRING_OK) {
        Py_INCREF(hrpy_name(&node));
    }
    return hrpy_end_change(self, &change, status);
}

PyObject *hrpy_add_node(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(add_node, self, args, kwargs);
}

typedef struct {
    char text[1024];
} warning;

// No other code may run during a change, so its warning waits until the end.
static void keep_warning(void *context, const char *message) {
    snprintf(((warning *)context)->text, sizeof(warning), "%s", message);
}

// Ends the change. `leaving` is room for the names of the removed nodes.
static PyObject *make_change(PyObject *self, hrpy_change *change, hashring_change wanted,
                             PyObject **leaving) {
    hashring *ring = change->ring;
    for (size_t i = 0; i < wanted.remove_count; i++) {
        leaving[i] = hrpy_name(hashring_find_node(ring, wanted.remove[i]));
    }
    warning said;
    said.text[0] = '\0';
    wanted.warn = keep_warning;
    wanted.context = &said;
    bool is_local = wanted.remove_count == 1 && !wanted.add_count && !wanted.update_count &&
                    !wanted.config && hashring_can(ring, HASHRING_LOCAL_EDITS);
    hashring_status status = is_local ? hashring_remove_node(ring, *wanted.remove, &change->error)
                                      : hashring_apply(ring, &wanted, &change->error);
    for (size_t i = 0; status == HASHRING_OK && i < wanted.add_count; i++) {
        Py_INCREF(hrpy_name(&wanted.add[i]));
    }
    PyObject *outcome = hrpy_end_change(self, change, status);
    for (size_t i = 0; outcome && i < wanted.remove_count; i++) {
        Py_DECREF(leaving[i]);
    }
    if (outcome && said.text[0] && PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", said.text) < 0) {
        Py_CLEAR(outcome);
    }
    return outcome;
}

PyObject *hrpy_remove_node(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"name", NULL};
    const char *name;
    PyObject *leaving;
    hrpy_change change;
    return hrpy_parse(args, kwargs, "s:remove_node", names, &name) &&
                   hrpy_begin_change(self, &change)
               ? make_change(self, &change, (hashring_change){.remove = &name, .remove_count = 1},
                             &leaving)
               : NULL;
}

PyObject *hrpy_set_weight(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"name", "weight", NULL};
    const char *name;
    double weight;
    hrpy_change change;
    if (!hrpy_parse(args, kwargs, "sd:set_weight", names, &name, &weight) ||
        !hrpy_begin_change(self, &change)) {
        return NULL;
    }
    return hrpy_end_change(self, &change,
                           hashring_set_weight(change.ring, name, weight, &change.error));
}

static bool read_members(PyObject *self, PyObject *scratch, PyObject *add, PyObject *remove,
                         hashring_change *wanted) {
    if (hrpy_is_given(add)) {
        hashring_node *nodes = hrpy_read_nodes(scratch, add, &wanted->add_count);
        if (!nodes || !prepare_nodes(self, scratch, nodes, wanted->add_count)) {
            return false;
        }
        wanted->add = nodes;
    }
    if (hrpy_is_given(remove)) {
        wanted->remove = hrpy_read_names(scratch, remove, "remove must be an iterable of names",
                                         &wanted->remove_count);
        return wanted->remove != NULL;
    }
    return true;
}

// Takes `present`, a new dict or NULL, and lends it back with what is given laid over it.
static PyObject *overlay(PyObject *scratch, PyObject *present, PyObject *given,
                         const char *requirement) {
    if (!hrpy_keep(scratch, present)) {
        return NULL;
    }
    if (!hrpy_is_mapping(given)) {
        return hrpy_wrong_type(requirement, given);
    }
    return PyDict_Update(present, given) == 0 ? present : NULL;
}

static bool read_update(PyObject *scratch, const hashring *ring, PyObject *name, PyObject *given,
                        hashring_node *node) {
    const char *text = hrpy_text(name, HRPY_NAME_REQUIREMENT);
    const hashring_node *member = text ? hashring_find_node(ring, text) : NULL;
    if (!member) {
        return text && PyErr_Format(PyExc_KeyError, "there is no node \"%s\" to update", text);
    }
    PyObject *fields = overlay(scratch, hrpy_describe_node(member), given,
                               "a node's update must be a mapping of its fields");
    PyObject *args = fields ? hrpy_keep(scratch, PyTuple_Pack(1, name)) : NULL;
    if (!args || !hrpy_read_node(scratch, args, fields, node)) {
        return false;
    }
    node->user_data = member->user_data;
    return true;
}

static bool read_updates(PyObject *scratch, const hashring *ring, PyObject *given,
                         hashring_change *wanted) {
    PyObject *updates = overlay(scratch, PyDict_New(), given, "update must be a mapping");
    hashring_node *nodes =
        updates ? hrpy_allocate(scratch, (size_t)PyDict_Size(updates), sizeof *nodes) : NULL;
    wanted->update = nodes;
    wanted->update_count = 0;
    PyObject *name, *fields;
    for (Py_ssize_t place = 0; nodes && PyDict_Next(updates, &place, &name, &fields);) {
        if (!read_update(scratch, ring, name, fields, &nodes[wanted->update_count++])) {
            return false;
        }
    }
    return nodes != NULL;
}

static bool read_settings(PyObject *scratch, const hashring *ring, PyObject *given,
                          hashring_change *wanted) {
    PyObject *settings =
        overlay(scratch, hrpy_describe_settings(ring), given, "settings must be a mapping");
    // None takes the place of `nodes`, so that the settings cannot give any.
    PyObject *args = settings ? hrpy_keep(scratch, PyTuple_Pack(1, Py_None)) : NULL;
    hashring_config *config = args ? hrpy_allocate(scratch, 1, sizeof *config) : NULL;
    wanted->config = config;
    return config && hrpy_read_config(scratch, args, settings, config);
}

// Updates and settings keep the fields that they do not name. Reading them runs other code, so
// if the ring has changed by the end of that, they are read again.
static bool begin_revision(PyObject *self, PyObject *scratch, PyObject *update, PyObject *settings,
                           hashring_change *wanted, hrpy_change *change) {
    for (;;) {
        const hashring *basis = hrpy_frozen(scratch, self);
        if (!basis || (hrpy_is_given(update) && !read_updates(scratch, basis, update, wanted)) ||
            (hrpy_is_given(settings) && !read_settings(scratch, basis, settings, wanted)) ||
            !hrpy_begin_change(self, change)) {
            return false;
        }
        if (change->replaced && change->replaced->ring == basis) {
            return true;
        }
        Py_DECREF(hrpy_end_change(self, change, HASHRING_OK));
        if (PyList_SetSlice(scratch, 0, PY_SSIZE_T_MAX, NULL) < 0 || PyErr_CheckSignals() < 0) {
            return false;
        }
    }
}

static PyObject *apply(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"add", "remove", "update", "settings", NULL};
    PyObject *add = NULL, *remove = NULL, *update = NULL, *settings = NULL;
    hashring_change wanted = {0};
    if (!hrpy_parse(args, kwargs, "|$OOOO:apply", names, &add, &remove, &update, &settings) ||
        !read_members(self, scratch, add, remove, &wanted)) {
        return NULL;
    }
    PyObject **leaving = hrpy_allocate(scratch, wanted.remove_count, sizeof(PyObject *));
    PyObject *own_scratch = leaving ? hrpy_keep(scratch, PyList_New(0)) : NULL;
    hrpy_change change;
    bool has_begun =
        own_scratch && (hrpy_is_given(update) || hrpy_is_given(settings)
                            ? begin_revision(self, own_scratch, update, settings, &wanted, &change)
                            : hrpy_begin_change(self, &change));
    return has_begun ? make_change(self, &change, wanted, leaving) : NULL;
}

PyObject *hrpy_apply(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(apply, self, args, kwargs);
}

PyObject *hrpy_rebalance(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"max_move", NULL};
    double max_move = 1;
    if (!hrpy_parse(args, kwargs, "|d:rebalance", names, &max_move)) {
        return NULL;
    }
    if (max_move == 0) { // which the library reads as no limit
        return PyErr_Format(PyExc_ValueError, "max_move must be above 0");
    }
    max_move = max_move == 1 ? 0 : max_move;
    hrpy_change change;
    return hrpy_begin_change(self, &change)
               ? hrpy_end_change(self, &change,
                                 hashring_rebalance(change.ring, max_move, &change.error))
               : NULL;
}

static PyObject *split_ranges(PyObject *self, PyObject *scratch, PyObject *keys,
                              PyObject *Py_UNUSED(kwargs)) {
    const hashring_key_source *sample = hrpy_read_sample(scratch, keys);
    hrpy_change change;
    return sample && hrpy_begin_change(self, &change)
               ? hrpy_end_change(self, &change,
                                 hashring_split_ranges(change.ring, sample, &change.error))
               : NULL;
}

PyObject *hrpy_split_ranges(PyObject *self, PyObject *keys) {
    return hrpy_with_scratch(split_ranges, self, keys, NULL);
}

// Without a name, it removes the pin.
static PyObject *set_pin(PyObject *self, PyObject *key_object, const char *name) {
    hrpy_key key;
    if (!hrpy_read_key(key_object, &key)) {
        return NULL;
    }
    hrpy_change change;
    PyObject *outcome = NULL;
    if (hrpy_begin_change(self, &change)) {
        hashring_key bytes = key.bytes;
        outcome = hrpy_end_change(
            self, &change,
            name ? hashring_pin(change.ring, bytes.data, bytes.length, name, &change.error)
                 : hashring_unpin(change.ring, bytes.data, bytes.length, &change.error));
    }
    hrpy_drop_key(&key);
    return outcome;
}

PyObject *hrpy_pin(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"", "name", NULL};
    PyObject *key;
    const char *name;
    return hrpy_parse(args, kwargs, "Os:pin", names, &key, &name) ? set_pin(self, key, name) : NULL;
}

PyObject *hrpy_unpin(PyObject *self, PyObject *key) {
    return set_pin(self, key, NULL);
}
