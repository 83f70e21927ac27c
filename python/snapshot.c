// The owner of a C ring and of its nodes' names. It is shared until somebody changes it.
#include "binding.h"

PyTypeObject *hrpy_snapshot_type;

void hrpy_free_snapshot(hrpy_snapshot *snapshot) {
    for (size_t i = 0; i < hashring_node_count(snapshot->ring); i++) {
        Py_XDECREF((PyObject *)hashring_node_at(snapshot->ring, i)->user_data);
    }
    hashring_free(snapshot->ring);
    free(snapshot);
}

// Takes the ring, or NULL. It raises nothing.
static hrpy_snapshot *wrap(hashring *ring) {
    hrpy_snapshot *snapshot = ring ? malloc(sizeof *snapshot) : NULL;
    if (snapshot) {
        *snapshot = (hrpy_snapshot){ring, 1};
    } else {
        hashring_free(ring);
    }
    return snapshot;
}

hrpy_snapshot *hrpy_adopt(hashring *ring, const hashring_error *error) {
    if (!ring) {
        return (hrpy_snapshot *)hrpy_raise(error);
    }
    hrpy_snapshot *snapshot = wrap(ring);
    if (!snapshot) {
        return (hrpy_snapshot *)PyErr_NoMemory();
    }
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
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

PyObject *hrpy_new_holder(PyTypeObject *type, hrpy_snapshot *snapshot) {
    hrpy_ring *holder = snapshot ? (hrpy_ring *)PyType_GenericNew(type, NULL, NULL) : NULL;
    if (holder) {
        holder->snapshot = snapshot;
        pthread_mutex_init(&holder->lock, NULL);
    } else {
        hrpy_release(snapshot);
    }
    return (PyObject *)holder;
}

void hrpy_free_holder(PyObject *self) {
    hrpy_release(((hrpy_ring *)self)->snapshot);
    pthread_mutex_destroy(&((hrpy_ring *)self)->lock);
    hrpy_free_object(self);
}

void hrpy_replace_snapshot(PyObject *self, hrpy_snapshot *snapshot) {
    hrpy_ring *holder = (hrpy_ring *)self;
    hrpy_lock(&holder->lock);
    hrpy_snapshot *old = holder->snapshot;
    holder->snapshot = snapshot;
    hrpy_unlock(&holder->lock);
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
    snapshot->holders++;
    hrpy_replace_snapshot(self, snapshot);
    return self;
}

const hashring *hrpy_frozen(PyObject *scratch, PyObject *self) {
    hrpy_snapshot *snapshot = check_is_ring(self) ? hrpy_hold(self) : NULL;
    return hrpy_keep(scratch, hrpy_new_holder(hrpy_snapshot_type, snapshot)) ? snapshot->ring
                                                                             : NULL;
}

bool hrpy_begin_change(PyObject *self, hrpy_change *change) {
    hrpy_ring *holder = (hrpy_ring *)self;
    hrpy_lock(&holder->lock);
    change->replaced = NULL;
    if (holder->snapshot->holders > 1) {
        hrpy_snapshot *clone = wrap(hashring_clone(holder->snapshot->ring, NULL));
        if (!clone) {
            hrpy_unlock(&holder->lock);
            PyErr_NoMemory();
            return false;
        }
        for (size_t i = 0; i < hashring_node_count(clone->ring); i++) {
            Py_INCREF(hrpy_name(hashring_node_at(clone->ring, i)));
        }
        change->replaced = holder->snapshot;
        holder->snapshot = clone;
    }
    change->ring = holder->snapshot->ring;
    return true;
}

PyObject *hrpy_end_change(PyObject *self, hrpy_change *change, hashring_status status) {
    hrpy_unlock(&((hrpy_ring *)self)->lock);
    hrpy_release(change->replaced);
    return hrpy_outcome_of_change(status, &change->error);
}

// ---- _Snapshot

// A pickle holds the constructor's arguments, since a ring that owns no key has no ring file.
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(none)) {
    return Py_BuildValue("ON", hrpy_snapshot_type,
                         hrpy_describe_all(((hrpy_ring *)self)->snapshot->ring));
}

static bool restore_pins(hashring *ring, PyObject *pins) {
    PyObject *key_object, *name_object;
    for (Py_ssize_t place = 0; PyDict_Next(pins, &place, &key_object, &name_object);) {
        hrpy_key key;
        hashring_error error;
        const char *name = hrpy_text(name_object, HRPY_NAME_REQUIREMENT);
        if (!name || !hrpy_read_key(key_object, &key)) {
            return false;
        }
        hashring_status status = hashring_pin(ring, key.bytes.data, key.bytes.length, name, &error);
        hrpy_drop_key(&key);
        if (status != HASHRING_OK) {
            return hrpy_raise(&error);
        }
    }
    return true;
}

static PyObject *unpickle(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    PyObject *positional, *settings, *pins;
    if (!PyArg_ParseTuple(args, "O!O!O!", &PyTuple_Type, &positional, &PyDict_Type, &settings,
                          &PyDict_Type, &pins)) {
        return NULL;
    }
    hrpy_snapshot *snapshot = hrpy_build(positional, settings, false);
    if (snapshot && !restore_pins(snapshot->ring, pins)) {
        hrpy_release(snapshot);
        return NULL;
    }
    return hrpy_new_holder(type, snapshot);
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
    {Py_tp_dealloc, hrpy_free_holder},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_snapshot_spec = {
    .name = "hashring._hashring._Snapshot",
    .basicsize = sizeof(hrpy_ring),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
