// get_node and get_replicas. They keep the GIL, which costs more to release than they do.
#include "binding.h"

enum { SHORT_LIST = 32 };

static inline PyObject *owner_of(PyObject *self, hashring_key key) {
    PyObject *name =
        hrpy_new_name(hashring_get_node(hrpy_begin_reading(self), key.data, key.length));
    hrpy_end_reading(self);
    return name;
}

HR_NOINLINE static PyObject *owner_of_any_key(PyObject *self, PyObject *object) {
    hrpy_key key;
    if (!hrpy_read_key(object, &key)) {
        return NULL;
    }
    PyObject *name = owner_of(self, key.bytes);
    hrpy_drop_key(&key);
    return name;
}

PyObject *hrpy_get_node(PyObject *self, PyObject *object) {
    if (!PyUnicode_CheckExact(object)) {
        return owner_of_any_key(self, object);
    }
    hashring_key key;
    return hrpy_view_str(object, &key) ? owner_of(self, key) : NULL;
}

void hrpy_set_names(PyObject *list, size_t first, const hashring_node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        PyList_SetItem(list, (Py_ssize_t)(first + i), hrpy_new_name(nodes[i]));
    }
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
        hrpy_set_names(names, 0, nodes, found);
    }
    if (nodes != few) {
        PyMem_Free(nodes);
    }
    return names;
}

bool hrpy_read_count(PyObject *given, size_t *count) {
    *count = HRPY_COPIES;
    if (!given || given == Py_None) {
        return true;
    }
    Py_ssize_t number = PyNumber_AsSsize_t(given, NULL);
    if (number < 0 && !PyErr_Occurred()) {
        PyErr_SetString(PyExc_ValueError, "count must be 0 or more");
    }
    *count = (size_t)number;
    return number >= 0;
}

bool hrpy_parse_count(PyObject *const *args, Py_ssize_t positional, PyObject *names,
                      size_t *count) {
    PyObject *given = NULL;
    return ((positional == 1 && !names) ||
            hrpy_parse_fast(args, positional, names, 1, "count", &given)) &&
           hrpy_read_count(given, count);
}

size_t hrpy_count_in(const hashring *ring, size_t count) {
    if (count == HRPY_COPIES) {
        return hashring_copies(ring);
    }
    return count <= SHORT_LIST // a list can name a node twice
               ? count
               : Py_MIN(count, Py_MAX(hashring_node_count(ring), hashring_copies(ring)));
}

PyObject *hrpy_list_replicas(PyObject *self, hrpy_lister *list, const void *place, size_t count) {
    hrpy_snapshot *snapshot = hrpy_hold(self);
    PyObject *replicas =
        list_replicas(snapshot->ring, list, place, hrpy_count_in(snapshot->ring, count));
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
    size_t count;
    hrpy_key key;
    if (!hrpy_parse_count(args, positional, names, &count) || !hrpy_read_key(args[0], &key)) {
        return NULL;
    }
    PyObject *replicas = hrpy_list_replicas(self, list_by_key, &key.bytes, count);
    hrpy_drop_key(&key);
    return replicas;
}
