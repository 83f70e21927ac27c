// The class Fleet.
#include "fleet.h"

PyTypeObject *hrpy_fleet_type;

PyObject *hrpy_follow(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *url;
    hashring_follow_options options = {0};
    if (!PyArg_ParseTuple(args, "szd:follow", &url, &options.name, &options.timeout)) {
        return NULL;
    }
    PyObject *self = PyType_GenericAlloc(hrpy_fleet_type, 0);
    if (self && !hrpy_start_following((hrpy_fleet *)self, url, options)) {
        Py_CLEAR(self);
    }
    return self;
}

static void free_fleet(hrpy_fleet *self) {
    if (self->follower) {
        hrpy_free_follower(self);
    }
    hrpy_state_release(self->state);
    hrpy_free_object((PyObject *)self);
}

static bool read_timeout(PyObject *const *args, Py_ssize_t positional, PyObject *names,
                         Py_ssize_t required, double *timeout) {
    PyObject *given;
    if (!hrpy_parse_fast(args, positional, names, required, "timeout", &given)) {
        return false;
    }
    *timeout = !given ? 10 : given == Py_None ? INFINITY : PyFloat_AsDouble(given);
    if (!(*timeout >= 0) && !PyErr_Occurred()) {
        PyErr_SetString(PyExc_ValueError, "timeout must be 0 or more, or None");
    }
    return *timeout >= 0;
}

// The caller is a user of the result.
static hrpy_state *state_of(hrpy_fleet *self, const hashring_transition *transition) {
    hrpy_lock(&hrpy_fleet_lock);
    hrpy_state *state = self->state;
    bool is_known =
        state && state->generation == transition->generation && state->forks == hrpy_forks;
    if (is_known) {
        state->users++;
    }
    hrpy_unlock(&hrpy_fleet_lock);
    if (!is_known && (state = hrpy_state_new(transition)) != NULL) {
        state->users++;
        hrpy_lock(&hrpy_fleet_lock);
        hrpy_state *replaced = self->state;
        self->state = state;
        hrpy_unlock(&hrpy_fleet_lock);
        hrpy_state_release(replaced);
    }
    return state;
}

static PyObject *begin(PyObject *self, const hrpy_request *request, bool is_several) {
    hrpy_reader *reader = hrpy_begin_request((hrpy_fleet *)self, request);
    if (!reader) {
        return NULL;
    }
    hrpy_state *state = state_of((hrpy_fleet *)self, reader->transition);
    PyObject *result = !state       ? NULL
                       : is_several ? hrpy_routes_new(reader, state, request)
                                    : hrpy_route_new(reader, state, request->routes);
    hrpy_state_release(state);
    hrpy_release_reader(reader);
    return result;
}

static PyObject *route(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                       PyObject *names) {
    hrpy_key key;
    hashring_route found;
    hrpy_request request = {.keys = &key.bytes, .count = 1, .routes = &found};
    if (!read_timeout(args, positional, names, 1, &request.timeout) ||
        !hrpy_read_key(args[0], &key)) {
        return NULL;
    }
    PyObject *result = begin(self, &request, false);
    hrpy_drop_key(&key);
    return result;
}

static PyObject *route_keys(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                            PyObject *names) {
    hrpy_request request = {0};
    PyObject *scratch =
        read_timeout(args, positional, names, 1, &request.timeout) ? PyList_New(0) : NULL;
    request.keys = scratch ? hrpy_read_keys(scratch, args[0], &request.count) : NULL;
    request.routes =
        request.keys ? hrpy_allocate(scratch, request.count, sizeof *request.routes) : NULL;
    PyObject *result = request.routes ? begin(self, &request, true) : NULL;
    Py_XDECREF(scratch);
    return result;
}

static PyObject *route_all(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                           PyObject *names) {
    hrpy_request request = {0};
    return read_timeout(args, positional, names, 0, &request.timeout) ? begin(self, &request, false)
                                                                      : NULL;
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(none)) {
    return Py_NewRef(self);
}

static PyObject *close_fleet(PyObject *self, PyObject *Py_UNUSED(args)) {
    hrpy_close((hrpy_fleet *)self);
    return Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    HRPY_METHOD("route", route, METH_FASTCALL | METH_KEYWORDS, "($self, key, /, timeout=10)",
                "Begin a request, and give its Route. In a hold, a key that moves waits."),
    HRPY_METHOD("route_keys", route_keys, METH_FASTCALL | METH_KEYWORDS,
                "($self, keys, /, timeout=10)",
                "The same for several keys in one state. `with` gives a list of routes."),
    HRPY_METHOD(
        "route_all", route_all, METH_FASTCALL | METH_KEYWORDS, "($self, /, timeout=10)",
        "The same for a request with no key: it goes to every node, and waits in any hold."),
    HRPY_METHOD("close", close_fleet, METH_NOARGS, "($self, /)",
                "Refuse new requests, and leave the pool as soon as none is in flight."),
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", close_fleet, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "This process as a client of a pool in etcd. hashring.follow makes one."},
    {Py_tp_dealloc, free_fleet},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_fleet_spec = {"hashring.Fleet", sizeof(hrpy_fleet), 0, HRPY_FINAL_TYPE, slots};
