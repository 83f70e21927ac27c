// The module hashring._hashring.
#include "binding.h"

static PyMethodDef functions[] = {
    {"schemes", hrpy_describe_schemes, METH_NOARGS,
     "schemes()\n--\n\nA dict from each scheme's name to its summary, fields and abilities."},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hashring._hashring",
                                 .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__hashring(void) {
    PyObject *module = hrpy_new_module(&definition);
    if (module && !(hrpy_add_type(module, &hrpy_snapshot_spec, &hrpy_snapshot_type) &&
                    hrpy_add_type(module, &hrpy_ring_spec, &hrpy_ring_type) &&
                    hrpy_add_type(module, &hrpy_walk_spec, &hrpy_walk_type) &&
                    hrpy_add_type(module, &hrpy_bounded_spec, &hrpy_bounded_type) &&
                    hrpy_add_type(module, &hrpy_lease_spec, &hrpy_lease_type) &&
                    PyModule_AddIntConstant(module, "NO_NODE", HRPY_NO_NODE) == 0 &&
                    PyModule_AddStringConstant(module, "__version__", hashring_version()) == 0)) {
        Py_CLEAR(module);
    }
    return module;
}
