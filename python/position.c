// Positions and hashes as Python ints, and the lookups that begin with one.
#include "binding.h"

PyObject *hrpy_position_object(hashring_position position) {
    if (position.high == 0) {
        return PyLong_FromUnsignedLongLong(position.low);
    }
    if (position.is_signed) { // only Cassandra's Murmur3 tokens are, and they have 64 bits
        return PyLong_FromLongLong((long long)position.low);
    }
    char text[HASHRING_POSITION_TEXT_SIZE];
    return PyLong_FromString(hashring_position_text(position, text), NULL, 10);
}

static bool split_wide(PyObject *number, hashring_position *position) {
    PyObject *shift = PyLong_FromLong(64);
    PyObject *top = shift ? PyNumber_Rshift(number, shift) : NULL;
    position->low = PyLong_AsUnsignedLongLongMask(number);
    position->high = top ? PyLong_AsUnsignedLongLong(top) : 0;
    Py_XDECREF(top);
    Py_XDECREF(shift);
    return !PyErr_Occurred();
}

bool hrpy_read_position(PyObject *object, hashring_position *position) {
    PyObject *number = PyNumber_Index(object);
    int overflow = 0;
    long long small = number ? PyLong_AsLongLongAndOverflow(number, &overflow) : 0;
    *position = (hashring_position){small < 0 ? UINT64_MAX : 0, (uint64_t)small, small < 0};
    bool ok = number && (!overflow || split_wide(number, position));
    Py_XDECREF(number);
    return ok;
}

bool hrpy_read_hash(PyObject *object, uint64_t *hash) {
    PyObject *number = PyNumber_Index(object);
    *hash = number ? PyLong_AsUnsignedLongLong(number) : UINT64_MAX;
    Py_XDECREF(number);
    return *hash != UINT64_MAX || !PyErr_Occurred();
}

PyObject *hrpy_get_position(PyObject *self, PyObject *object) {
    hrpy_key key;
    if (!hrpy_read_key(object, &key)) {
        return NULL;
    }
    hashring_position position =
        hashring_get_position(hrpy_begin_reading(self), key.bytes.data, key.bytes.length);
    hrpy_end_reading(self);
    hrpy_drop_key(&key);
    return hrpy_position_object(position);
}

PyObject *hrpy_get_node_by_position(PyObject *self, PyObject *object) {
    hashring_position position;
    if (!hrpy_read_position(object, &position)) {
        return NULL;
    }
    PyObject *name =
        hrpy_new_name(hashring_get_node_by_position(hrpy_begin_reading(self), position));
    hrpy_end_reading(self);
    return name;
}

PyObject *hrpy_get_node_by_hash(PyObject *self, PyObject *object) {
    uint64_t hash;
    if (!hrpy_read_hash(object, &hash)) {
        return NULL;
    }
    PyObject *name = hrpy_new_name(hashring_get_node_by_hash(hrpy_begin_reading(self), hash));
    hrpy_end_reading(self);
    return name;
}

static size_t list_by_position(const hashring *ring, const void *position,
                               const hashring_node *nodes[], size_t count) {
    return hashring_get_replicas_by_position(ring, *(const hashring_position *)position, nodes,
                                             count);
}

static size_t list_by_hash(const hashring *ring, const void *hash, const hashring_node *nodes[],
                           size_t count) {
    return hashring_get_replicas_by_hash(ring, *(const uint64_t *)hash, nodes, count);
}

PyObject *hrpy_get_replicas_by_position(PyObject *self, PyObject *const *args,
                                        Py_ssize_t positional, PyObject *names) {
    size_t count;
    hashring_position position;
    return hrpy_parse_count(args, positional, names, &count) &&
                   hrpy_read_position(args[0], &position)
               ? hrpy_list_replicas(self, list_by_position, &position, count)
               : NULL;
}

PyObject *hrpy_get_replicas_by_hash(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                                    PyObject *names) {
    size_t count;
    uint64_t hash;
    return hrpy_parse_count(args, positional, names, &count) && hrpy_read_hash(args[0], &hash)
               ? hrpy_list_replicas(self, list_by_hash, &hash, count)
               : NULL;
}

static PyObject *describe_arc(const hashring *ring, hashring_position position, size_t count) {
    const hashring_node **nodes = PyMem_Malloc(count * sizeof(const hashring_node *));
    hashring_arc arc;
    PyObject *found = !nodes ? PyErr_NoMemory()
                      : hashring_get_arc(ring, position, &arc, nodes, count)
                          ? hr_json_of_arc(hrpy_build_json, &arc)
                          : Py_NewRef(Py_None);
    PyMem_Free(nodes);
    return found;
}

PyObject *hrpy_get_arc(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                       PyObject *names) {
    hashring_position position;
    size_t count;
    if (!hrpy_parse_count(args, positional, names, &count) ||
        !hrpy_read_position(args[0], &position)) {
        return NULL;
    }
    hrpy_snapshot *snapshot = hrpy_hold(self);
    PyObject *arc = describe_arc(snapshot->ring, position, hrpy_count_in(snapshot->ring, count));
    hrpy_release(snapshot);
    return arc;
}
