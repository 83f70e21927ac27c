// The class Route, and the context manager over the routes of a request with several keys.
#include "fleet.h"

#include "ring/phase.h"

PyTypeObject *hrpy_route_type, *hrpy_routes_type;

typedef struct {
    PyVarObject base;
    hrpy_reader *reader; // NULL once the request has ended
    hrpy_state *state;
    PyObject *parts; // for several keys, a tuple with the route of each
    Py_ssize_t counts[HRPY_SIDES];
    PyObject *nodes[]; // the old ring's and then the new one's, borrowed from the state
} route;

static route *allocate(PyTypeObject *type, hrpy_reader *reader, hrpy_state *state,
                       Py_ssize_t old_count, Py_ssize_t new_count) {
    route *self = PyObject_NewVar(route, type, old_count + new_count);
    if (self) {
        self->reader = reader;
        self->state = state;
        self->parts = NULL;
        self->counts[HRPY_OLD] = old_count;
        self->counts[HRPY_NEW] = new_count;
        reader->users++;
        state->users++;
    }
    return self;
}

PyObject *hrpy_route_new(hrpy_reader *reader, hrpy_state *state, const hashring_route *found) {
    route *self =
        allocate(hrpy_route_type, reader, state,
                 found ? (Py_ssize_t)found->old_count : PyTuple_Size(state->nodes[HRPY_OLD]),
                 found ? (Py_ssize_t)found->new_count : PyTuple_Size(state->nodes[HRPY_NEW]));
    for (size_t side = 0, filled = 0; self && side < HRPY_SIDES; side++) {
        for (Py_ssize_t i = 0; i < self->counts[side]; i++) {
            Py_ssize_t index =
                found ? (Py_ssize_t)hashring_node_index(hrpy_ring_at(reader->transition, side),
                                                        side == HRPY_OLD ? found->old_writes[i]
                                                                         : found->new_writes[i])
                      : i;
            self->nodes[filled++] = PyTuple_GetItem(state->nodes[side], index);
        }
    }
    return (PyObject *)self;
}

PyObject *hrpy_routes_new(hrpy_reader *reader, hrpy_state *state, const hrpy_request *request) {
    PyObject *parts = PyTuple_New((Py_ssize_t)request->count);
    for (size_t i = 0; parts && i < request->count; i++) {
        PyObject *part = hrpy_route_new(reader, state, &request->routes[i]);
        if (!part || PyTuple_SetItem(parts, (Py_ssize_t)i, part) < 0) {
            Py_CLEAR(parts);
        }
    }
    route *self = parts ? allocate(hrpy_routes_type, reader, state, 0, 0) : NULL;
    if (self) {
        self->parts = parts;
    } else {
        Py_XDECREF(parts);
    }
    return (PyObject *)self;
}

// ---- The request's life

static void end_one(route *self) {
    hrpy_lock(&hrpy_fleet_lock);
    hrpy_reader *reader = self->reader;
    self->reader = NULL;
    hrpy_unlock(&hrpy_fleet_lock);
    if (reader) {
        hrpy_release_reader(reader);
    }
}

static void end(route *self) {
    for (Py_ssize_t i = self->parts ? PyTuple_Size(self->parts) : 0; i-- > 0;) {
        end_one((route *)PyTuple_GetItem(self->parts, i));
    }
    end_one(self);
}

static void free_route(route *self) {
    end(self);
    Py_XDECREF(self->parts);
    hrpy_state_release(self->state);
    hrpy_free_object((PyObject *)self);
}

// The caller is a user of the result, since another thread may end the request.
static hrpy_reader *reader_in_flight(const route *self) {
    hrpy_lock(&hrpy_fleet_lock);
    hrpy_reader *reader = self->reader && self->reader->forks == hrpy_forks ? self->reader : NULL;
    if (reader) {
        reader->users++;
    }
    hrpy_unlock(&hrpy_fleet_lock);
    if (!reader) {
        PyErr_SetString(PyExc_ValueError, "the request has ended; ask the fleet for another route");
    }
    return reader;
}

static PyObject *enter(PyObject *object, PyObject *Py_UNUSED(none)) {
    route *self = (route *)object;
    hrpy_reader *reader = reader_in_flight(self);
    if (!reader) {
        return NULL;
    }
    reader->thread = PyThread_get_thread_ident(); // another may have done the waiting
    hrpy_release_reader(reader);
    return self->parts ? PySequence_List(self->parts) : Py_NewRef(object);
}

static PyObject *leave(PyObject *self, PyObject *const *Py_UNUSED(args),
                       Py_ssize_t Py_UNUSED(count)) {
    end((route *)self);
    return Py_NewRef(Py_None);
}

// ---- Attributes

static PyObject *list_side(const route *self, size_t side) {
    PyObject *const *nodes = self->nodes + (side == HRPY_NEW ? self->counts[HRPY_OLD] : 0);
    PyObject *list = PyList_New(self->counts[side]);
    for (Py_ssize_t i = 0; list && i < self->counts[side]; i++) {
        PyList_SetItem(list, i, Py_NewRef(nodes[i]));
    }
    return list;
}

static PyObject *get_side(PyObject *self, void *side) {
    return list_side((route *)self, *(const size_t *)side);
}

static PyObject *get_reads(PyObject *object, void *Py_UNUSED(closure)) {
    const route *self = (route *)object;
    return list_side(self, hr_reads_new(self->state->phase) ? HRPY_NEW : HRPY_OLD);
}

static PyObject *get_writes(PyObject *object, void *Py_UNUSED(closure)) {
    const route *self = (route *)object;
    PyObject *list = PyList_New(0);
    for (Py_ssize_t i = 0; list && i < Py_SIZE(object); i++) {
        Py_ssize_t first = 0;
        while (self->nodes[first] != self->nodes[i]) {
            first++;
        }
        if (first == i) {
            hrpy_append(&list, Py_NewRef(self->nodes[i]));
        }
    }
    return list;
}

static PyObject *get_phase(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(hashring_phase_name(((route *)self)->state->phase));
}

static PyObject *get_generation(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromUnsignedLongLong(((route *)self)->state->generation);
}

static PyObject *get_ring(PyObject *object, void *side) {
    const route *self = (route *)object;
    hrpy_reader *reader = reader_in_flight(self);
    if (!reader) {
        return NULL;
    }
    PyObject *ring = hrpy_state_ring(self->state, reader->transition, *(const size_t *)side);
    hrpy_release_reader(reader);
    return ring;
}

static PyObject *get_nodes(PyObject *self, void *Py_UNUSED(closure)) {
    return hrpy_state_nodes_by_name(((route *)self)->state);
}

static PyObject *represent(PyObject *self) {
    PyObject *reads = get_reads(self, NULL);
    PyObject *text =
        reads ? PyUnicode_FromFormat("<Route: phase %s, reads %R>",
                                     hashring_phase_name(((route *)self)->state->phase), reads)
              : NULL;
    Py_XDECREF(reads);
    return text;
}

static size_t old_side = HRPY_OLD, new_side = HRPY_NEW;

static PyGetSetDef properties[] = {
    {"reads", get_reads, NULL, "The nodes to read from, primary first.", NULL},
    {"writes", get_writes, NULL, "The nodes of both rings to write to, each once.", NULL},
    {"old_writes", get_side, NULL, "The old ring's nodes to write to, if any.", &old_side},
    {"new_writes", get_side, NULL, "The new ring's nodes to write to, if any.", &new_side},
    {"phase", get_phase, NULL, "'old', 'both-old', 'both-new', 'copy', 'hold' or 'new'.", NULL},
    {"generation", get_generation, NULL, "Rises with each state that this process adopts.", NULL},
    {"old_ring", get_ring, NULL, "The old ring, or None if it is not written.", &old_side},
    {"new_ring", get_ring, NULL, "The new ring, or None if it is not written.", &new_side},
    {"nodes", get_nodes, NULL, "A mapping from each name in those rings to its Node.", NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))leave, METH_FASTCALL, NULL},
    {0},
};

static PyType_Slot route_slots[] = {
    {Py_tp_doc, "Where a request goes. The request is in flight until the `with` block ends."},
    {Py_tp_dealloc, free_route},
    {Py_tp_repr, represent},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {0},
};

static PyType_Slot routes_slots[] = {{Py_tp_dealloc, free_route}, {Py_tp_methods, methods}, {0}};

PyType_Spec hrpy_route_spec = {"hashring.Route", sizeof(route), sizeof(PyObject *), HRPY_FINAL_TYPE,
                               route_slots};
PyType_Spec hrpy_routes_spec = {"hashring._fleet._Routes", sizeof(route), sizeof(PyObject *),
                                HRPY_FINAL_TYPE, routes_slots};
