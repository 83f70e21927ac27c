// Python values as C ones that stay put, whatever the caller does with the originals.
#include "binding.h"

PyObject *hrpy_with_scratch(hrpy_scratch_fn *call, PyObject *self, PyObject *args,
                            PyObject *kwargs) {
    PyObject *scratch = PyList_New(0);
    PyObject *result = scratch ? call(self, scratch, args, kwargs) : NULL;
    Py_XDECREF(scratch);
    return result;
}

bool hrpy_parse(PyObject *args, PyObject *kwargs, const char *format, const char *const *names,
                ...) {
    va_list results;
    va_start(results, names);
    bool parsed = PyArg_VaParseTupleAndKeywords(args, kwargs, format, (char **)names, results);
    va_end(results);
    return parsed;
}

// The stable ABI has no parser for METH_FASTCALL, and the others take longer than a lookup.
bool hrpy_parse_fast(PyObject *const *args, Py_ssize_t positional, PyObject *names,
                     Py_ssize_t required, const char *name, PyObject **optional) {
    Py_ssize_t total = positional + (names ? PyTuple_Size(names) : 0);
    if (positional < required || total > required + 1 ||
        (total > positional &&
         PyUnicode_CompareWithASCIIString(PyTuple_GetItem(names, 0), name) != 0)) {
        return PyErr_Format(PyExc_TypeError, "the arguments are %s an optional `%s`",
                            required ? "what to look up, such as a key, and then" : "only", name);
    }
    *optional = total > required ? args[required] : NULL;
    return true;
}

PyObject *hrpy_call_module(const char *module, const char *function, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *args = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *imported = args ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, args) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(args);
    return result;
}

PyObject *hrpy_keep(PyObject *scratch, PyObject *object) {
    bool kept = object && PyList_Append(scratch, object) == 0;
    Py_XDECREF(object);
    return kept ? object : NULL;
}

PyObject *hrpy_copy_mapping(PyObject *scratch, PyObject *mapping) {
    PyObject *dict = hrpy_keep(scratch, PyDict_New());
    return dict && PyDict_Update(dict, mapping) == 0 ? dict : NULL;
}

void *hrpy_allocate(PyObject *scratch, size_t count, size_t size) {
    if (count > PY_SSIZE_T_MAX / size) {
        return PyErr_NoMemory();
    }
    PyObject *block =
        hrpy_keep(scratch, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size)));
    return block ? memset(PyByteArray_AsString(block), 0, count * size) : NULL;
}

bool hrpy_is_given(PyObject *argument) {
    return argument && argument != Py_None;
}

bool hrpy_is_mapping(PyObject *object) {
    if (PyDict_Check(object) || PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
        return PyDict_Check(object);
    }
    // Having `keys` is not enough: a Redis client's would list its whole server.
    static PyObject *HRPY_ATOMIC known;
    PyObject *mapping = known;
    if (!mapping) {
        PyObject *module = PyImport_ImportModule("collections.abc");
        known = mapping = module ? PyObject_GetAttrString(module, "Mapping") : NULL;
        Py_XDECREF(module);
    }
    int found = mapping ? PyObject_IsInstance(object, mapping) : -1;
    if (found < 0) {
        PyErr_Clear();
    }
    return found > 0;
}

// A string is iterable, but nobody means its characters.
bool hrpy_check_collection(PyObject *object, const char *requirement) {
    // A Redis client has __getitem__ alone, by which iterating would GET 0, 1, 2 and so on.
    PyTypeObject *type = Py_TYPE(object);
    bool iterable = PyType_GetSlot(type, Py_tp_iter) ||
                    (PySequence_Check(object) && PyType_GetSlot(type, Py_sq_length));
    if (!iterable || PyUnicode_Check(object) || PyBytes_Check(object) ||
        PyByteArray_Check(object)) {
        return hrpy_wrong_type(requirement, object);
    }
    return true;
}

const char *hrpy_text(PyObject *object, const char *requirement) {
    if (!PyUnicode_Check(object)) {
        hrpy_wrong_type(requirement, object);
        return NULL;
    }
    const char *text;
    return PyArg_Parse(object, "s", &text) ? text : NULL;
}

bool hrpy_read_u32(PyObject *object, const char *name, uint32_t least, uint32_t *value) {
    if (!PyIndex_Check(object)) {
        PyErr_Format(PyExc_TypeError, "%s must be an int, not %R", name, object);
        return false;
    }
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (number == -1 && PyErr_Occurred()) {
        return false;
    }
    if (number < least || number > UINT32_MAX) {
        PyErr_Format(PyExc_ValueError, "%s must be from %u to %u", name, least, UINT32_MAX);
        return false;
    }
    *value = (uint32_t)number;
    return true;
}

static PyObject *pairs_of(PyObject *scratch, PyObject *mapping, const char *requirement) {
    if (!hrpy_is_mapping(mapping)) {
        return hrpy_wrong_type(requirement, mapping);
    }
    PyObject *dict = hrpy_copy_mapping(scratch, mapping);
    return dict ? PyDict_Items(dict) : NULL;
}

void *hrpy_read_array(PyObject *scratch, PyObject *collection, const hrpy_array_kind *kind,
                      size_t *count) {
    if (!hrpy_check_collection(collection, kind->requirement)) {
        return NULL;
    }
    PyObject *items =
        hrpy_keep(scratch, kind->from_mapping ? pairs_of(scratch, collection, kind->requirement)
                                              : PySequence_List(collection));
    if (!items) {
        return NULL;
    }
    *count = (size_t)PyList_Size(items);
    char *array = hrpy_allocate(scratch, *count, kind->size);
    for (size_t i = 0; array && i < *count; i++) {
        if (!kind->read(scratch, PyList_GetItem(items, (Py_ssize_t)i), array + i * kind->size)) {
            return NULL;
        }
    }
    return array;
}

static bool read_name(PyObject *Py_UNUSED(scratch), PyObject *object, void *result) {
    const char **name = result;
    *name = hrpy_text(object, HRPY_NAME_REQUIREMENT);
    return *name != NULL;
}

const char **hrpy_read_names(PyObject *scratch, PyObject *names, const char *requirement,
                             size_t *count) {
    hrpy_array_kind kind = {requirement, sizeof(const char *), read_name, false};
    return hrpy_read_array(scratch, names, &kind, count);
}
