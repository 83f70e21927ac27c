// get_node, get_nodes and get_replicas. They keep the GIL, which costs more to release than they
// do.
#include "binding.h"

enum { BATCH = 192, SHORT_LIST = 32 };

PyObject *hrpy_get_node(PyObject *self, PyObject *key_object) {
    hashring_key key;
    if (!hrpy_read_key(key_object, &key)) {
        return NULL;
    }
    return hrpy_new_name(hashring_get_node(hrpy_current(self), key.data, key.length));
}

static void set_names(PyObject *list, size_t first, const hashring_node *const *nodes,
                      size_t count) {
    for (size_t i = 0; i < count; i++) {
        PyList_SetItem(list, (Py_ssize_t)(first + i), hrpy_new_name(nodes[i]));
    }
}

// No other code runs in here, so neither the ring nor the list of keys can change.
static bool fill_owners(const hashring *ring, PyObject *keys, PyObject *owners) {
    size_t total = (size_t)PyList_Size(keys);
    for (size_t done = 0; done < total; done += BATCH) {
        size_t count = total - done < BATCH ? total - done : BATCH;
        hashring_key batch[BATCH];
        const hashring_node *nodes[BATCH];
        for (size_t i = 0; i < count; i++) {
            if (!hrpy_read_key(PyList_GetItem(keys, (Py_ssize_t)(done + i)), &batch[i])) {
                return false;
            }
        }
        hashring_get_nodes(ring, batch, count, nodes);
        set_names(owners, done, nodes, count);
    }
    return true;
}

static PyObject *list_as_long_as(PyObject *other) {
    PyObject *list = PyList_New(PyList_Size(other));
    // Allocating may collect garbage, and a finalizer may resize `other`.
    while (list && PyList_Size(list) != PyList_Size(other)) {
        Py_DECREF(list);
        list = PyList_New(PyList_Size(other));
    }
    return list;
}

PyObject *hrpy_get_nodes(PyObject *self, PyObject *iterable) {
    if (!hrpy_check_collection(iterable, HRPY_KEYS_REQUIREMENT)) {
        return NULL;
    }
    PyObject *keys = PyList_CheckExact(iterable) ? Py_NewRef(iterable) : PySequence_List(iterable);
    PyObject *owners = keys ? list_as_long_as(keys) : NULL;
    if (owners && !fill_owners(hrpy_current(self), keys, owners)) {
        Py_CLEAR(owners);
    }
    Py_XDECREF(keys);
    return owners;
}

static void fill_packed_owners(const hashring *ring, const char *keys, size_t width,
                               PyObject *owners) {
    size_t total = (size_t)PyList_Size(owners);
    for (size_t done = 0; done < total; done += BATCH) {
        size_t count = Py_MIN(total - done, (size_t)BATCH);
        hashring_key batch[BATCH];
        const hashring_node *nodes[BATCH];
        for (size_t i = 0; i < count; i++) {
            batch[i] = (hashring_key){keys + (done + i) * width, width};
        }
        hashring_get_nodes(ring, batch, count, nodes);
        set_names(owners, done, nodes, count);
    }
}

PyObject *hrpy_get_nodes_packed(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"", "width", NULL};
    Py_buffer keys;
    Py_ssize_t width;
    if (!hrpy_parse(args, kwargs, "y*n:get_nodes_packed", names, &keys, &width)) {
        return NULL;
    }
    PyObject *owners = width > 0 && keys.len % width == 0
                           ? PyList_New(keys.len / width)
                           : PyErr_Format(PyExc_ValueError,
                                          "%zd bytes are not a whole number of keys of width %zd",
                                          keys.len, width);
    if (owners) {
        fill_packed_owners(hrpy_current(self), keys.buf, (size_t)width, owners);
    }
    PyBuffer_Release(&keys);
    return owners;
}

static PyObject *list_replicas(const hashring *ring, hrpy_lister *list, const void *place,
                               size_t count) {
    const hashring_node *few[SHORT_LIST];
    const hashring_node **nodes = few;
    if (count > SHORT_LIST) {
        nodes = PyMem_Malloc(count * sizeof(const hashring_node *));
        if (!nodes) {
            return PyErr_NoMemory();
        }
    }
    size_t found = list(ring, place, nodes, count);
    PyObject *names = PyList_New((Py_ssize_t)found);
    if (names) {
        set_names(names, 0, nodes, found);
    }
    if (nodes != few) {
        PyMem_Free(nodes);
    }
    return names;
}

// The stable ABI has no parser for METH_FASTCALL, and the others take longer than the lookup.
PyObject *hrpy_count_argument(PyObject *const *args, Py_ssize_t positional, PyObject *names) {
    Py_ssize_t total = positional + (names ? PyTuple_Size(names) : 0);
    if (positional == 0 || total > 2 ||
        (total > positional &&
         PyUnicode_CompareWithASCIIString(PyTuple_GetItem(names, 0), "count") != 0)) {
        PyErr_SetString(PyExc_TypeError,
                        "the arguments are a key, position or hash, and then count=None");
        return NULL;
    }
    return total == 2 ? args[1] : Py_None;
}

bool hrpy_read_count(PyObject *self, PyObject *given, size_t *count) {
    Py_ssize_t number = given == Py_None ? (Py_ssize_t)hashring_copies(hrpy_current(self))
                                         : PyNumber_AsSsize_t(given, NULL);
    if (number < 0 && !PyErr_Occurred()) {
        PyErr_SetString(PyExc_ValueError, "count must be 0 or more");
    }
    const hashring *ring = hrpy_current(self);
    *count = (size_t)number;
    if (*count > SHORT_LIST) { // a list can name a node twice
        *count = Py_MIN(*count, Py_MAX(hashring_node_count(ring), hashring_copies(ring)));
    }
    return number >= 0;
}

PyObject *hrpy_list_replicas(PyObject *self, hrpy_lister *list, const void *place,
                             PyObject *given) {
    size_t count;
    if (!hrpy_read_count(self, given, &count)) {
        return NULL;
    }
    hrpy_snapshot *snapshot = hrpy_hold(self);
    PyObject *replicas = list_replicas(snapshot->ring, list, place, count);
    hrpy_release(snapshot);
    return replicas;
}

static size_t list_by_key(const hashring *ring, const void *place, const hashring_node *nodes[],
                          size_t count) {
    const hashring_key *key = place;
    return hashring_get_replicas(ring, key->data, key->length, nodes, count);
}

PyObject *hrpy_get_replicas(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                            PyObject *names) {
    PyObject *count = hrpy_count_argument(args, positional, names);
    hashring_key key;
    return count && hrpy_read_key(args[0], &key)
               ? hrpy_list_replicas(self, list_by_key, &key, count)
               : NULL;
}
