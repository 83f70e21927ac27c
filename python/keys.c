// Keys, between str or bytes and the library's form.
#include "binding.h"

bool hrpy_read_other_key(PyObject *object, hashring_key *key) {
    if (PyBytes_CheckExact(object) || PyBytes_Check(object)) {
        char *data;
        Py_ssize_t length;
        PyBytes_AsStringAndSize(object, &data, &length);
        *key = (hashring_key){data, (size_t)length};
        return true;
    }
    if (PyUnicode_Check(object)) {
        return hrpy_read_str_key(object, key);
    }
    hrpy_wrong_type("a key must be str or bytes", object);
    return false;
}

static bool read_key(PyObject *Py_UNUSED(scratch), PyObject *object, void *key) {
    return hrpy_read_key(object, key);
}

hashring_key *hrpy_read_keys(PyObject *scratch, PyObject *keys, size_t *count) {
    static const hrpy_array_kind kind = {HRPY_KEYS_REQUIREMENT, sizeof(hashring_key), read_key,
                                         false};
    return hrpy_read_array(scratch, keys, &kind, count);
}

static bool read_size(PyObject *Py_UNUSED(scratch), PyObject *pair, void *result) {
    double size = *(double *)result = PyFloat_AsDouble(PyTuple_GetItem(pair, 1));
    if (size >= 0 && isfinite(size)) {
        return true;
    }
    if (!PyErr_Occurred()) {
        PyErr_SetString(PyExc_ValueError, "a key's size must be a number, 0 or more");
    }
    return false;
}

typedef struct {
    hashring_key_source source;
    const hashring_key *keys;
    const double *sizes;
    size_t count; // not yet given
} key_sample;

static size_t give_all(void *context, const hashring_key **keys, const double **loads) {
    key_sample *sample = context;
    size_t count = sample->count;
    *keys = sample->keys;
    *loads = sample->sizes;
    sample->count = 0;
    return count;
}

const hashring_key_source *hrpy_read_sample(PyObject *scratch, PyObject *keys) {
    static const hrpy_array_kind sizes = {HRPY_KEYS_REQUIREMENT, sizeof(double), read_size, true};
    key_sample *sample = hrpy_allocate(scratch, 1, sizeof *sample);
    if (!sample) {
        return NULL;
    }
    if (hrpy_is_mapping(keys)) {
        keys = hrpy_copy_mapping(scratch, keys); // so that keys and sizes stay in step
        sample->sizes = keys ? hrpy_read_array(scratch, keys, &sizes, &sample->count) : NULL;
        if (!sample->sizes) {
            return NULL;
        }
    }
    sample->source = (hashring_key_source){.next = give_all, .context = sample};
    sample->keys = hrpy_read_keys(scratch, keys, &sample->count);
    return sample->keys ? &sample->source : NULL;
}

PyObject *hrpy_key_object(hashring_key key) {
    PyObject *text = PyUnicode_DecodeUTF8(key.data, (Py_ssize_t)key.length, NULL);
    if (text || !PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) {
        return text;
    }
    PyErr_Clear();
    return PyBytes_FromStringAndSize(key.data, (Py_ssize_t)key.length);
}
