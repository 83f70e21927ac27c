// The owner of a C ring and of its nodes' names. It is shared until somebody changes it.
#include "binding.h"

PyTypeObject *hrpy_snapshot_type;

void hrpy_free_object(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF((PyObject *)type);
}

static void free_snapshot(PyObject *self) {
    hashring *ring = ((hrpy_snapshot *)self)->ring;
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        Py_XDECREF((PyObject *)hashring_node_at(ring, i)->user_data);
    }
    hashring_free(ring);
    hrpy_free_object(self);
}

static hrpy_snapshot *wrap(hashring *ring, const hashring_error *error) {
    if (!ring) {
        hrpy_raise(error);
        return NULL;
    }
    hrpy_snapshot *snapshot = PyObject_New(hrpy_snapshot, hrpy_snapshot_type);
    if (!snapshot) {
        hashring_free(ring);
        return NULL;
    }
    snapshot->ring = ring;
    return snapshot;
}

hrpy_snapshot *hrpy_adopt(hashring *ring, const hashring_error *error) {
    hrpy_snapshot *snapshot = wrap(ring, error);
    for (size_t i = 0; snapshot && i < hashring_node_count(ring); i++) {
        const char *text = hashring_node_at(ring, i)->name;
        PyObject *name = PyUnicode_FromString(text);
        if (!name) {
            hrpy_release(snapshot);
            return NULL;
        }
        hashring_set_user_data(ring, text, name, NULL);
    }
    return snapshot;
}

void hrpy_replace_snapshot(PyObject *self, hrpy_snapshot *snapshot) {
    hrpy_snapshot *old = ((hrpy_ring *)self)->snapshot;
    ((hrpy_ring *)self)->snapshot = snapshot;
    hrpy_release(old);
}

static bool check_is_ring(PyObject *object) {
    return PyObject_TypeCheck(object, hrpy_ring_type) ||
           hrpy_wrong_type("expected a ConsistentHashRing", object);
}

PyObject *hrpy_with_snapshot(PyObject *self, hrpy_snapshot *snapshot) {
    if (!self || !check_is_ring(self)) {
        Py_XDECREF(self);
        return NULL;
    }
    Py_INCREF((PyObject *)snapshot);
    hrpy_replace_snapshot(self, snapshot);
    return self;
}

const hashring *hrpy_frozen(PyObject *scratch, PyObject *self) {
    hrpy_snapshot *snapshot = check_is_ring(self) ? hrpy_hold(self) : NULL;
    return hrpy_keep(scratch, (PyObject *)snapshot) ? snapshot->ring : NULL;
}

hashring *hrpy_writable(PyObject *self) {
    hrpy_snapshot *current = ((hrpy_ring *)self)->snapshot;
    if (Py_REFCNT((PyObject *)current) == 1) {
        return current->ring;
    }
    hashring_error error;
    hrpy_snapshot *clone = wrap(hashring_clone(current->ring, &error), &error);
    if (!clone) {
        return NULL;
    }
    for (size_t i = 0; i < hashring_node_count(clone->ring); i++) {
        Py_INCREF(hrpy_name(hashring_node_at(clone->ring, i)));
    }
    hrpy_replace_snapshot(self, clone);
    return clone->ring;
}

// A pickle holds the constructor's arguments, since a ring that owns no key has no ring file.
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(none)) {
    const hashring *ring = ((hrpy_snapshot *)self)->ring;
    PyObject *nodes = hrpy_describe_nodes(ring);
    PyObject *settings = nodes ? hrpy_describe_settings(ring) : NULL;
    PyObject *pins = settings ? hrpy_describe_pins(ring) : NULL;
    return Py_BuildValue("O((N)NN)", hrpy_snapshot_type, nodes, settings, pins);
}

static bool restore_pins(hashring *ring, PyObject *pins) {
    PyObject *key_object, *name_object;
    for (Py_ssize_t place = 0; PyDict_Next(pins, &place, &key_object, &name_object);) {
        hashring_key key;
        hashring_error error;
        const char *name = hrpy_text(name_object, HRPY_NAME_REQUIREMENT);
        if (!name || !hrpy_read_key(key_object, &key)) {
            return false;
        }
        if (hashring_pin(ring, key.data, key.length, name, &error) != HASHRING_OK) {
            return hrpy_raise(&error);
        }
    }
    return true;
}

static PyObject *unpickle(PyTypeObject *Py_UNUSED(type), PyObject *args,
                          PyObject *Py_UNUSED(kwargs)) {
    PyObject *positional, *settings, *pins;
    if (!PyArg_ParseTuple(args, "O!O!O!", &PyTuple_Type, &positional, &PyDict_Type, &settings,
                          &PyDict_Type, &pins)) {
        return NULL;
    }
    hrpy_snapshot *snapshot = hrpy_build(positional, settings);
    if (snapshot && !restore_pins(snapshot->ring, pins)) {
        hrpy_release(snapshot);
        return NULL;
    }
    return (PyObject *)snapshot;
}

static PyObject *share(PyObject *self, PyObject *Py_UNUSED(memo)) {
    return Py_NewRef(self);
}

static PyMethodDef methods[] = {
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {"__deepcopy__", share, METH_O, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, unpickle},
    {Py_tp_dealloc, free_snapshot},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_snapshot_spec = {
    .name = "hashring._hashring._Snapshot",
    .basicsize = sizeof(hrpy_snapshot),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
