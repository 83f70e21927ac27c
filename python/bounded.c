// The classes BoundedLoads and Lease. The library's own calls are safe among threads.
#include "binding.h"

#include <stdatomic.h>

PyTypeObject *hrpy_bounded_type, *hrpy_lease_type;

typedef struct {
    PyObject base;
    hashring_bounded *bounded;
} bounded_loads;

typedef struct {
    PyObject base;
    PyObject *issuer, *name;
    hashring_lease lease;
    atomic_bool is_released;
} lease;

static hashring_bounded *bounded_of(PyObject *self) {
    return ((bounded_loads *)self)->bounded;
}

// ---- Lease

static PyObject *release(PyObject *object, PyObject *Py_UNUSED(none)) {
    lease *self = (lease *)object;
    if (!atomic_exchange(&self->is_released, true)) {
        hashring_bounded_release(bounded_of(self->issuer), &self->lease);
    }
    return Py_NewRef(Py_None);
}

static PyObject *leave(PyObject *self, PyObject *const *Py_UNUSED(args),
                       Py_ssize_t Py_UNUSED(count)) {
    return release(self, NULL);
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(none)) {
    return ((lease *)self)->is_released
               ? PyErr_Format(PyExc_ValueError, "the lease has been released; acquire another")
               : Py_NewRef(self);
}

static void free_lease(PyObject *object) {
    lease *self = (lease *)object;
    hashring_bounded_release(bounded_of(self->issuer), &self->lease);
    Py_XDECREF(self->name);
    Py_DECREF(self->issuer);
    hrpy_free_object(object);
}

static PyObject *get_node(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(((lease *)self)->name);
}

static PyObject *represent_lease(PyObject *object) {
    lease *self = (lease *)object;
    return PyUnicode_FromFormat("<Lease: %R%s>", self->name, self->is_released ? ", released" : "");
}

static PyMethodDef lease_methods[] = {
    HRPY_METHOD("release", release, METH_NOARGS, "($self, /)",
                "End the request. Releasing again does nothing."),
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))leave, METH_FASTCALL, NULL},
    {0},
};

static PyGetSetDef lease_properties[] = {
    {"node", get_node, NULL, "The name of the node that takes the request.", NULL},
    {0},
};

static PyType_Slot lease_slots[] = {
    {Py_tp_doc, "A request that counts towards a node's load until the `with` block ends."},
    {Py_tp_dealloc, free_lease},
    {Py_tp_repr, represent_lease},
    {Py_tp_methods, lease_methods},
    {Py_tp_getset, lease_properties},
    {0},
};

PyType_Spec hrpy_lease_spec = {"hashring.Lease", sizeof(lease), 0, HRPY_FINAL_TYPE, lease_slots};

// ---- BoundedLoads

static PyObject *new_lease(PyObject *issuer, PyObject *key_object, const char *const *tried,
                           size_t tried_count) {
    hrpy_key key;
    if (!hrpy_read_key(key_object, &key)) {
        return NULL;
    }
    lease *made = (lease *)PyType_GenericAlloc(hrpy_lease_type, 0);
    if (made) {
        made->issuer = Py_NewRef(issuer);
        const hashring_node *node = hashring_bounded_acquire_untried(
            bounded_of(issuer), key.bytes.data, key.bytes.length, tried, tried_count, &made->lease);
        // The library's copy of the ring does not keep the names' objects alive.
        made->name = node ? PyUnicode_FromString(node->name)
                          : PyErr_Format(PyExc_LookupError, "no node that is up%s can take the key",
                                         tried_count ? " and untried" : "");
        if (!made->name) {
            Py_CLEAR(made);
        }
    }
    hrpy_drop_key(&key);
    return (PyObject *)made;
}

static PyObject *retry(PyObject *self, PyObject *scratch, PyObject *key, PyObject *tried) {
    size_t count;
    const char **names =
        hrpy_read_names(scratch, tried, "tried must be an iterable of names", &count);
    return names ? new_lease(self, key, names, count) : NULL;
}

static PyObject *acquire(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                         PyObject *names) {
    PyObject *tried = NULL;
    if (!hrpy_parse_fast(args, positional, names, 1, "tried", &tried)) {
        return NULL;
    }
    return tried ? hrpy_with_scratch(retry, self, args[0], tried)
                 : new_lease(self, args[0], NULL, 0);
}

static PyObject *set_ring(PyObject *self, PyObject *scratch, PyObject *given,
                          PyObject *Py_UNUSED(kwargs)) {
    hashring_error error;
    const hashring *ring = hrpy_frozen(scratch, given);
    return ring ? hrpy_outcome_of_change(hashring_bounded_set_ring(bounded_of(self), ring, &error),
                                         &error)
                : NULL;
}

static PyObject *set_ring_method(PyObject *self, PyObject *ring) {
    return hrpy_with_scratch(set_ring, self, ring, NULL);
}

static PyObject *set_down(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"name", "down", NULL};
    const char *name;
    int down = 1;
    hashring_error error;
    return hrpy_parse(args, kwargs, "s|p:set_down", names, &name, &down)
               ? hrpy_outcome_of_change(
                     hashring_bounded_set_down(bounded_of(self), name, down, &error), &error)
               : NULL;
}

static PyObject *load(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"name", NULL};
    const char *name = NULL;
    return hrpy_parse(args, kwargs, "|z:load", names, &name)
               ? PyLong_FromUnsignedLongLong(hashring_bounded_load(bounded_of(self), name))
               : NULL;
}

static PyObject *create(PyObject *type, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"ring", "factor", NULL};
    PyObject *given;
    double factor = 1.25;
    const hashring *ring = hrpy_parse(args, kwargs, "O|d:BoundedLoads", names, &given, &factor)
                               ? hrpy_frozen(scratch, given)
                               : NULL;
    PyObject *self = ring ? PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;
    if (!self) {
        return NULL;
    }
    hashring_error error;
    // The library would take 0 for its default.
    ((bounded_loads *)self)->bounded =
        hashring_bounded_new(ring, factor == 0 ? -1 : factor, &error);
    if (!bounded_of(self)) {
        Py_DECREF(self);
        return hrpy_raise(&error);
    }
    return self;
}

static PyObject *new_bounded(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(create, (PyObject *)type, args, kwargs);
}

static void free_bounded(PyObject *self) {
    hashring_bounded_free(bounded_of(self));
    hrpy_free_object(self);
}

static PyMethodDef methods[] = {
    HRPY_METHOD(
        "acquire", acquire, METH_FASTCALL | METH_KEYWORDS, "($self, key, /, tried=())",
        "A Lease on the key's first node that is up, has room and is not named in `tried`."),
    HRPY_METHOD("set_ring", set_ring_method, METH_O, "($self, ring, /)",
                "Use a copy of this ring from now on. Loads and down marks follow node names."),
    HRPY_METHOD("set_down", set_down, METH_VARARGS | METH_KEYWORDS, "($self, /, name, down=True)",
                "Take a node out of service, or put it back."),
    HRPY_METHOD("load", load, METH_VARARGS | METH_KEYWORDS, "($self, /, name=None)",
                "The number of requests in flight on a node, or on all of them."),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "BoundedLoads(ring, factor=1.25)\n--\n\n"
                "Sends requests by a copy of the ring, but gives no node more than `factor` times\n"
                "its fair part of the requests in flight, rounded up."},
    {Py_tp_new, new_bounded},
    {Py_tp_dealloc, free_bounded},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_bounded_spec = {"hashring.BoundedLoads", sizeof(bounded_loads), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
