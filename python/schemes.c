// What each scheme takes, and what it can do.
#include "binding.h"

// In the order of hashring_ability's bits.
static const char *const ability_names[] = {
    "fractional_weights", "draining",  "zones",       "failover",       "arcs",
    "rebalancing",        "splitting", "local_edits", "numbered_nodes", NULL};

// The set of those names whose bits are set.
static PyObject *set_of(const char *const *names, uint32_t bits) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && names[i]; i++) {
        if (bits >> i & 1) {
            hrpy_append(&list, PyUnicode_FromString(names[i]));
        }
    }
    PyObject *set = list ? PyFrozenSet_New(list) : NULL;
    Py_XDECREF(list);
    return set;
}

PyObject *hrpy_describe_abilities(const hashring *ring) {
    uint32_t bits = 0;
    for (size_t i = 0; ability_names[i]; i++) {
        bits |= (uint32_t)hashring_can(ring, (hashring_ability)(1 << i)) << i;
    }
    return set_of(ability_names, bits);
}

PyObject *hrpy_describe_schemes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    static hrpy_layout layout = {.names = "summary fields abilities"};
    PyObject *all = PyDict_New();
    const hashring_scheme *scheme;
    for (size_t i = 0; all && (scheme = hashring_scheme_at(i)) != NULL; i++) {
        PyObject *fields = set_of(scheme->fields, UINT32_MAX);
        PyObject *abilities = fields ? set_of(ability_names, scheme->abilities) : NULL;
        PyObject *about = hrpy_record(&layout, "(sNN)", scheme->summary, fields, abilities);
        hrpy_put(&all, about ? PyUnicode_FromString(scheme->name) : NULL, about);
    }
    return all;
}
