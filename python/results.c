// The dicts, lists and strings that methods return.
#include "binding.h"

// If threads race to make them, the spare list is never freed, which does no harm.
static PyObject *keys_of(hrpy_layout *layout) {
    PyObject *keys = layout->keys;
    if (!keys) {
        PyObject *names = PyUnicode_FromString(layout->names);
        layout->keys = keys = names ? PyUnicode_Split(names, NULL, -1) : NULL;
        Py_XDECREF(names);
    }
    return keys;
}

PyObject *hrpy_record(hrpy_layout *layout, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *values = Py_VaBuildValue(format, arguments);
    va_end(arguments);
    PyObject *keys = values ? keys_of(layout) : NULL;
    PyObject *record = keys ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0, count = record ? PyTuple_Size(values) : 0; record && i < count; i++) {
        PyObject *value = PyTuple_GetItem(values, i);
        if (value != Py_Ellipsis && PyDict_SetItem(record, PyList_GetItem(keys, i), value) < 0) {
            Py_CLEAR(record);
        }
    }
    Py_XDECREF(values);
    return record;
}

PyObject *hrpy_absent(void) {
    return Py_NewRef(Py_Ellipsis);
}

PyObject *hrpy_text_or_absent(const char *text) {
    return text ? PyUnicode_FromString(text) : hrpy_absent();
}

void hrpy_put(PyObject **dict, PyObject *key, PyObject *value) {
    if (*dict && (!key || !value || PyDict_SetItem(*dict, key, value) < 0)) {
        Py_CLEAR(*dict);
    }
    Py_XDECREF(key);
    Py_XDECREF(value);
}

PyObject *hrpy_take_string(char *string, const hashring_error *error) {
    PyObject *text = string ? PyUnicode_FromString(string) : hrpy_raise(error);
    hashring_string_free(string);
    return text;
}

void hrpy_append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}

PyObject *hrpy_list(const void *items, size_t count, size_t size, hrpy_describe_fn *describe) {
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0); // an earlier argument may have failed
    for (size_t i = 0; list && i < count; i++) {
        hrpy_append(&list, describe((const char *)items + i * size));
    }
    return list;
}
