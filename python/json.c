// The command's JSON, as Python objects.
#include "binding.h"

// Borrowed. Names are literals, so their addresses find the strings that were made before.
static PyObject *name_object(const char *name) {
    enum { MOST_NAMES = 256 };
    static HRPY_PER_THREAD struct {
        const char *name;
        PyObject *object;
    } known[MOST_NAMES];
    size_t at = (uintptr_t)name % MOST_NAMES;
    while (known[at].object && known[at].name != name) {
        at = (at + 1) % MOST_NAMES;
    }
    if (!known[at].object) {
        known[at].name = name;
        known[at].object = PyUnicode_InternFromString(name);
    }
    return known[at].object;
}

static PyObject *dict_of(const hr_json *fields, size_t count) {
    PyObject *dict = PyDict_New();
    for (const hr_json *field = fields; dict && field < fields + count; field++) {
        if (field->type != HR_JSON_ABSENT) {
            PyObject *name = Py_XNewRef(name_object(field->name));
            hrpy_put(&dict, name, name ? hrpy_build_json(field) : NULL);
        }
    }
    return dict;
}

static PyObject *list_of(const hr_json *value) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < value->list.count; i++) {
        const void *item = (const char *)value->list.items + i * value->list.size;
        if (!value->list.is_listed || value->list.is_listed(item)) {
            hrpy_append(&list, value->list.describe(hrpy_build_json, item));
        }
    }
    return list;
}

static PyObject *hex_of(hashring_key key) {
    PyObject *bytes = PyBytes_FromStringAndSize(key.data, (Py_ssize_t)key.length);
    PyObject *hex = bytes ? PyObject_CallMethod(bytes, "hex", NULL) : NULL;
    Py_XDECREF(bytes);
    return hex;
}

void *hrpy_build_json(const hr_json *value) {
    switch (value->type) {
    case HR_JSON_FLAG:
        return PyBool_FromLong(value->count != 0);
    case HR_JSON_COUNT:
        return PyLong_FromUnsignedLongLong(value->count);
    case HR_JSON_NUMBER:
        return PyFloat_FromDouble(value->number);
    case HR_JSON_POSITION:
        return hrpy_position_object(value->position);
    case HR_JSON_TEXT:
    case HR_JSON_MESSAGE: // which may quote part of a character
        return PyUnicode_DecodeUTF8(value->text.data, (Py_ssize_t)value->text.length, "replace");
    case HR_JSON_HEX:
        return hex_of(value->text);
    case HR_JSON_NODE:
        return hrpy_new_name(value->node);
    case HR_JSON_OBJECT:
        return dict_of(value->list.items, value->list.count);
    case HR_JSON_LIST:
        return list_of(value);
    default:
        return Py_NewRef(Py_None);
    }
}
