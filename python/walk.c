// The iterator over a key's preference order. It keeps the ring as it was when the walk began.
#include "binding.h"

PyTypeObject *hrpy_walk_type;

typedef struct {
    PyObject base;
    hrpy_snapshot *snapshot;
    hashring_walk *walk;
    pthread_mutex_t lock;
} walker;

static walker *new_walker(PyObject *self) {
    walker *made = PyObject_New(walker, hrpy_walk_type);
    if (!made) {
        return NULL;
    }
    pthread_mutex_init(&made->lock, NULL);
    made->snapshot = hrpy_hold(self);
    made->walk = hashring_walk_new(made->snapshot->ring, NULL);
    if (!made->walk) {
        Py_DECREF((PyObject *)made);
        return (walker *)PyErr_NoMemory();
    }
    return made;
}

PyObject *hrpy_walk(PyObject *self, PyObject *object) {
    hrpy_key key;
    if (!hrpy_read_key(object, &key)) {
        return NULL;
    }
    walker *made = new_walker(self);
    if (made) {
        hashring_walk_start(made->walk, key.bytes.data, key.bytes.length);
    }
    hrpy_drop_key(&key);
    return (PyObject *)made;
}

PyObject *hrpy_walk_by_position(PyObject *self, PyObject *object) {
    hashring_position position;
    walker *made = hrpy_read_position(object, &position) ? new_walker(self) : NULL;
    if (made) {
        hashring_walk_start_by_position(made->walk, position);
    }
    return (PyObject *)made;
}

PyObject *hrpy_walk_by_hash(PyObject *self, PyObject *object) {
    uint64_t hash;
    walker *made = hrpy_read_hash(object, &hash) ? new_walker(self) : NULL;
    if (made) {
        hashring_walk_start_by_hash(made->walk, hash);
    }
    return (PyObject *)made;
}

static PyObject *next_name(PyObject *self) {
    hrpy_lock(&((walker *)self)->lock);
    const hashring_node *node = hashring_walk_next(((walker *)self)->walk);
    hrpy_unlock(&((walker *)self)->lock);
    return node ? hrpy_new_name(node) : NULL;
}

static void free_walker(PyObject *self) {
    hashring_walk_free(((walker *)self)->walk);
    hrpy_release(((walker *)self)->snapshot);
    pthread_mutex_destroy(&((walker *)self)->lock);
    hrpy_free_object(self);
}

static PyType_Slot slots[] = {
    {Py_tp_iter, PyObject_SelfIter},
    {Py_tp_iternext, next_name},
    {Py_tp_dealloc, free_walker},
    {0},
};

PyType_Spec hrpy_walk_spec = {
    .name = "hashring._hashring._Walk",
    .basicsize = sizeof(walker),
    .flags = HRPY_FINAL_TYPE,
    .slots = slots,
};
