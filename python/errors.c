// The library's errors as Python's own exceptions.
#include "binding.h"

static bool is_about_copies(const hashring_error *error) {
    return !error->line && strstr(error->message, "`replicas");
}

PyObject *hrpy_raise(const hashring_error *error) {
    if (error->status == HASHRING_NO_MEMORY) {
        return PyErr_NoMemory();
    }
    return PyErr_Format(PyExc_ValueError, "%s%s", error->message,
                        is_about_copies(error) ? "; in Python this is `copies`" : "");
}

PyObject *hrpy_raise_for_file(const hashring_error *error, PyObject *path) {
    return error->status == HASHRING_IO ? PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path)
                                        : hrpy_raise(error);
}

PyObject *hrpy_wrong_type(const char *requirement, PyObject *given) {
    PyObject *name = PyType_GetName(Py_TYPE(given));
    if (name) {
        PyErr_Format(PyExc_TypeError, "%s, not %U", requirement, name);
        Py_DECREF(name);
    }
    return NULL;
}

PyObject *hrpy_outcome_of_change(hashring_status status, const hashring_error *error) {
    if (status == HASHRING_OK) {
        return Py_NewRef(Py_None);
    }
    return status == HASHRING_NOT_FOUND ? PyErr_Format(PyExc_KeyError, "%s", error->message)
                                        : hrpy_raise(error);
}
