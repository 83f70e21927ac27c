// The module hashring._hashring.
#include "binding.h"

static PyMethodDef functions[] = {
    {"schemes", hrpy_describe_schemes, METH_NOARGS,
     "schemes()\n--\n\nA dict from each scheme's name to its summary, fields and abilities."},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hashring._hashring",
                                 .m_size = -1, .m_methods = functions};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = *type ? *type : (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

PyMODINIT_FUNC PyInit__hashring(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_type(module, &hrpy_snapshot_spec, &hrpy_snapshot_type) &&
                    add_type(module, &hrpy_ring_spec, &hrpy_ring_type) &&
                    add_type(module, &hrpy_walk_spec, &hrpy_walk_type) &&
                    PyModule_AddStringConstant(module, "__version__", hashring_version()) == 0)) {
        Py_CLEAR(module);
    }
    return module;
}
