// The methods that change a ring. The ring holds one reference to the name of each member.
#include "binding.h"

static bool give_names(PyObject *scratch, hashring_node *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        nodes[i].user_data = hrpy_keep(scratch, PyUnicode_FromString(nodes[i].name));
        if (!nodes[i].user_data) {
            return false;
        }
    }
    return true;
}

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

// pymemcache adds a server twice if threads revive it together, or if the user does so first.
static bool is_already_there(const hashring *ring, const hashring_node *node) {
    const double half_a_millionth = 5e-7;
    const hashring_node *member = hashring_find_node(ring, node->name);
    return member && fabs(member->weight - node->weight) <= half_a_millionth &&
           member->drained == node->drained && member->down == node->down &&
           member->id == node->id && same_text(member->zone, node->zone) &&
           same_text(member->address, node->address) &&
           same_text(member->datacenter, node->datacenter) && !node->tokens && !node->partitions &&
           !node->starts;
}

static PyObject *add_node(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    hashring_node node;
    if (!hrpy_read_node(scratch, args, kwargs, &node) || !give_names(scratch, &node, 1)) {
        return NULL;
    }
    if (is_already_there(hrpy_current(self), &node)) {
        return Py_NewRef(Py_None);
    }
    hashring *ring = hrpy_writable(self);
    if (!ring) {
        return NULL;
    }
    hashring_error error;
    hashring_status status = hashring_add_node(ring, &node, &error);
    if (status == HASHRING_OK) {
        Py_INCREF(hrpy_name(&node));
    }
    return hrpy_outcome_of_change(status, &error);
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

// `leaving` is room for the names of the removed nodes.
static PyObject *make_change(PyObject *self, hashring_change change, PyObject **leaving) {
    hashring *ring = hrpy_writable(self);
    if (!ring) {
        return NULL;
    }
    for (size_t i = 0; i < change.remove_count; i++) {
        leaving[i] = hrpy_name(hashring_find_node(ring, change.remove[i]));
    }
    hashring_error error;
    warning said;
    said.text[0] = '\0';
    change.warn = keep_warning;
    change.context = &said;
    bool is_local =
        change.remove_count == 1 && !change.add_count && hashring_can(ring, HASHRING_LOCAL_EDITS);
    hashring_status status = is_local ? hashring_remove_node(ring, *change.remove, &error)
                                      : hashring_apply(ring, &change, &error);
    for (size_t i = 0; status == HASHRING_OK && i < change.add_count; i++) {
        Py_INCREF(hrpy_name(&change.add[i]));
    }
    for (size_t i = 0; status == HASHRING_OK && i < change.remove_count; i++) {
        Py_DECREF(leaving[i]);
    }
    return said.text[0] && PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", said.text) < 0
               ? NULL
               : hrpy_outcome_of_change(status, &error);
}

PyObject *hrpy_remove_node(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"name", NULL};
    const char *name;
    PyObject *leaving;
    return hrpy_parse(args, kwargs, "s:remove_node", names, &name)
               ? make_change(self, (hashring_change){.remove = &name, .remove_count = 1}, &leaving)
               : NULL;
}

PyObject *hrpy_set_weight(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"name", "weight", NULL};
    const char *name;
    double weight;
    if (!hrpy_parse(args, kwargs, "sd:set_weight", names, &name, &weight)) {
        return NULL;
    }
    hashring_error error;
    hashring *ring = hrpy_writable(self);
    return ring ? hrpy_outcome_of_change(hashring_set_weight(ring, name, weight, &error), &error)
                : NULL;
}

bool hrpy_read_name(PyObject *Py_UNUSED(scratch), PyObject *object, void *result) {
    const char **name = result;
    *name = hrpy_text(object, HRPY_NAME_REQUIREMENT);
    return *name != NULL;
}

static bool read_change(PyObject *scratch, PyObject *args, PyObject *kwargs,
                        hashring_change *change) {
    static const char *const names[] = {"add", "remove", NULL};
    static const hrpy_array_kind name_list = {"remove must be an iterable of names",
                                              sizeof(const char *), hrpy_read_name, false};
    PyObject *add = NULL, *remove = NULL;
    if (!hrpy_parse(args, kwargs, "|$OO:apply", names, &add, &remove)) {
        return false;
    }
    if (hrpy_is_given(add)) {
        hashring_node *nodes = hrpy_read_nodes(scratch, add, &change->add_count);
        if (!nodes || !give_names(scratch, nodes, change->add_count)) {
            return false;
        }
        change->add = nodes;
    }
    if (hrpy_is_given(remove)) {
        change->remove = hrpy_read_array(scratch, remove, &name_list, &change->remove_count);
        return change->remove != NULL;
    }
    return true;
}

static PyObject *apply(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    hashring_change change = {0};
    if (!read_change(scratch, args, kwargs, &change)) {
        return NULL;
    }
    PyObject **leaving = hrpy_allocate(scratch, change.remove_count, sizeof(PyObject *));
    return leaving ? make_change(self, change, leaving) : NULL;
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
    hashring_error error;
    hashring *ring = hrpy_writable(self);
    max_move = max_move == 1 ? 0 : max_move;
    return ring ? hrpy_outcome_of_change(hashring_rebalance(ring, max_move, &error), &error) : NULL;
}

static PyObject *split_ranges(PyObject *self, PyObject *scratch, PyObject *keys,
                              PyObject *Py_UNUSED(kwargs)) {
    const hashring_key_source *sample = hrpy_read_sample(scratch, keys);
    hashring_error error;
    hashring *ring = sample ? hrpy_writable(self) : NULL;
    return ring ? hrpy_outcome_of_change(hashring_split_ranges(ring, sample, &error), &error)
                : NULL;
}

PyObject *hrpy_split_ranges(PyObject *self, PyObject *keys) {
    return hrpy_with_scratch(split_ranges, self, keys, NULL);
}

PyObject *hrpy_pin(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"", "name", NULL};
    PyObject *key_object;
    hashring_key key;
    const char *name;
    if (!hrpy_parse(args, kwargs, "Os:pin", names, &key_object, &name) ||
        !hrpy_read_key(key_object, &key)) {
        return NULL;
    }
    hashring_error error;
    hashring *ring = hrpy_writable(self);
    return ring ? hrpy_outcome_of_change(hashring_pin(ring, key.data, key.length, name, &error),
                                         &error)
                : NULL;
}

PyObject *hrpy_unpin(PyObject *self, PyObject *key_object) {
    hashring_key key;
    hashring_error error;
    hashring *ring = hrpy_read_key(key_object, &key) ? hrpy_writable(self) : NULL;
    return ring ? hrpy_outcome_of_change(hashring_unpin(ring, key.data, key.length, &error), &error)
                : NULL;
}
