// The module hashring._fleet. The package wraps its functions.
#include "fleet.h"

static PyMethodDef functions[] = {
    {"follow", hrpy_follow, METH_VARARGS, NULL},
    {"fetch", hrpy_fetch, METH_VARARGS, NULL},
    {"publish", hrpy_publish, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hashring._fleet", .m_size = -1,
                                 .m_methods = functions};

static bool add_classes(PyObject *module) {
    hrpy_node_type = PyStructSequence_NewType(&hrpy_node_description);
    if (!hrpy_node_type || PyModule_AddType(module, hrpy_node_type) < 0) {
        return false;
    }
    hrpy_conflict_error = PyErr_NewExceptionWithDoc(
        "hashring.ConflictError", "Someone else has changed the pool, or is changing it.",
        PyExc_RuntimeError, NULL);
    return PyModule_AddObjectRef(module, "ConflictError", hrpy_conflict_error) == 0 &&
           hrpy_add_type(module, &hrpy_fleet_spec, &hrpy_fleet_type) &&
           hrpy_add_type(module, &hrpy_route_spec, &hrpy_route_type) &&
           hrpy_add_type(module, &hrpy_routes_spec, &hrpy_routes_type);
}

PyMODINIT_FUNC PyInit__fleet(void) {
    PyObject *module = hrpy_new_module(&definition);
    if (module && !(add_classes(module) && hrpy_watch_forks_and_exit())) {
        Py_CLEAR(module);
    }
    return module;
}
