// A pool's state as Python objects, made once so that a request only has to pick its nodes.
#include "fleet.h"

#include "ring/phase.h"

PyTypeObject *hrpy_node_type;

static PyStructSequence_Field node_fields[] = {
    {"name", "The node's name in the ring."},
    {"address", "Where to connect: the node's address, or else its name."},
    {0},
};

PyStructSequence_Desc hrpy_node_description = {"hashring.Node", "A node that a request goes to.",
                                               node_fields, 2};

static bool is_written(hashring_phase phase, size_t side) {
    return hr_writes_both(phase) || (phase == HASHRING_NEW) == (side == HRPY_NEW);
}

// A node that both rings have at one address is one object, so that duplicates are quick to find.
static PyObject *node_object(const hrpy_state *state, const hashring *before,
                             const hashring_node *node) {
    PyObject *old = state->nodes[HRPY_OLD];
    const char *address = hashring_node_address(node);
    const hashring_node *twin =
        old && PyTuple_Size(old) ? hashring_find_node(before, node->name) : NULL;
    return twin && strcmp(hashring_node_address(twin), address) == 0
               ? Py_NewRef(PyTuple_GetItem(old, (Py_ssize_t)hashring_node_index(before, twin)))
               : PyObject_CallFunction((PyObject *)hrpy_node_type, "((ss))", node->name, address);
}

static PyObject *list_nodes(const hrpy_state *state, const hashring_transition *transition,
                            size_t side) {
    const hashring *ring = hrpy_ring_at(transition, side);
    size_t count = is_written(transition->phase, side) ? hashring_node_count(ring) : 0;
    PyObject *nodes = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; nodes && i < count; i++) {
        PyObject *object = node_object(state, transition->before, hashring_node_at(ring, i));
        if (!object || PyTuple_SetItem(nodes, (Py_ssize_t)i, object) < 0) {
            Py_CLEAR(nodes);
        }
    }
    return nodes;
}

hrpy_state *hrpy_state_new(const hashring_transition *transition) {
    hrpy_state *state = PyMem_Malloc(sizeof *state);
    if (!state) {
        return (hrpy_state *)PyErr_NoMemory();
    }
    *state = (hrpy_state){.users = 1,
                          .forks = hrpy_forks,
                          .generation = transition->generation,
                          .phase = transition->phase};
    for (size_t side = 0; side < HRPY_SIDES; side++) {
        state->nodes[side] = list_nodes(state, transition, side);
        if (!state->nodes[side]) {
            hrpy_state_release(state);
            return NULL;
        }
    }
    return state;
}

void hrpy_state_release(hrpy_state *state) {
    if (state && --state->users == 0) {
        for (size_t side = 0; side < HRPY_SIDES; side++) {
            Py_XDECREF(state->nodes[side]);
            Py_DecRef(state->rings[side]);
        }
        Py_DecRef(state->nodes_by_name);
        PyMem_Free(state);
    }
}

PyObject *hrpy_ring_text(const hashring *ring) {
    hashring_error error;
    return hrpy_take_string(hashring_dump(ring, &error), &error);
}

PyObject *hrpy_ring_object(const hashring *ring) {
    PyObject *text = hrpy_ring_text(ring);
    PyObject *object = text ? hrpy_call_module("hashring", "loads", "(O)", text) : NULL;
    Py_XDECREF(text);
    return object;
}

// Takes `made`. Another thread may have made one meanwhile.
static bool remember(PyObject *HRPY_ATOMIC *place, PyObject *made) {
    hrpy_lock(&hrpy_fleet_lock);
    PyObject *spare = *place ? made : NULL;
    if (!*place) {
        *place = made;
    }
    hrpy_unlock(&hrpy_fleet_lock);
    Py_XDECREF(spare);
    return made != NULL;
}

PyObject *hrpy_state_ring(hrpy_state *state, const hashring_transition *transition, size_t side) {
    if (!is_written(state->phase, side)) {
        return Py_NewRef(Py_None);
    }
    PyObject *HRPY_ATOMIC *ring = &state->rings[side];
    return *ring || remember(ring, hrpy_ring_object(hrpy_ring_at(transition, side)))
               ? PyObject_CallMethod(*ring, "copy", NULL)
               : NULL;
}

static PyObject *index_by_name(const hrpy_state *state) {
    PyObject *dict = PyDict_New();
    for (size_t side = 0; side < HRPY_SIDES; side++) {
        for (Py_ssize_t i = 0; i < PyTuple_Size(state->nodes[side]); i++) {
            PyObject *node = PyTuple_GetItem(state->nodes[side], i);
            hrpy_put(&dict, Py_NewRef(PyTuple_GetItem(node, 0)), Py_NewRef(node));
        }
    }
    return dict;
}

PyObject *hrpy_state_nodes_by_name(hrpy_state *state) {
    return state->nodes_by_name || remember(&state->nodes_by_name, index_by_name(state))
               ? PyDictProxy_New(state->nodes_by_name)
               : NULL;
}
