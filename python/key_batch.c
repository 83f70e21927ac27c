// Many keys: an iterable, a buffer of integers, or bytes of one width laid end to end.
#include "binding.h"

// A format is that of the struct module: perhaps a byte order, and then a letter.
static bool read_integer_format(hrpy_batch *batch) {
    const char *format = batch->buffer.format ? batch->buffer.format : "B";
    const char *letter = format + (*format && strchr("@=<>!", *format));
    Py_ssize_t size = batch->buffer.itemsize;
    batch->is_signed = *letter >= 'a';
    batch->is_swapped = *format && strchr(HR_LITTLE_ENDIAN(16, 1) == 1 ? ">!" : "<", *format);
    return strlen(letter) == 1 && strchr("bBhHiIlLqQnN", *letter) &&
           (size == 1 || size == 2 || size == 4 || size == 8);
}

// Other buffers, such as numpy's arrays of strings, are iterated over.
static bool open_integers(PyObject *keys, hrpy_batch *batch) {
    if (!PyObject_CheckBuffer(keys)) {
        return false;
    }
    if (PyObject_GetBuffer(keys, &batch->buffer, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return false;
    }
    if (!read_integer_format(batch)) {
        PyBuffer_Release(&batch->buffer);
        return false;
    }
    return true;
}

// Taking its bytes for ids would give answers, but to a question that nobody asked.
static bool is_view_of_bytes(PyObject *keys) {
    PyObject *viewed = PyMemoryView_Check(keys) ? PyObject_GetAttrString(keys, "obj") : NULL;
    bool is_bytes = viewed && (PyBytes_Check(viewed) || PyByteArray_Check(viewed));
    Py_XDECREF(viewed);
    return is_bytes;
}

static bool count_integers(PyObject *keys, hrpy_batch *batch) {
    const Py_buffer *buffer = &batch->buffer;
    if (buffer->ndim != 1) {
        return PyErr_Format(PyExc_ValueError, "an array of keys must have 1 dimension, not %d",
                            buffer->ndim);
    }
    if (buffer->itemsize == 1 && !batch->is_signed && is_view_of_bytes(keys)) {
        return hrpy_wrong_type(HRPY_KEYS_REQUIREMENT, keys);
    }
    batch->count = (size_t)(buffer->len / buffer->itemsize);
    batch->stride = buffer->strides ? *buffer->strides : buffer->itemsize;
    return true;
}

bool hrpy_open_batch(PyObject *keys, hrpy_batch *batch) {
    *batch = (hrpy_batch){0};
    if (!hrpy_check_collection(keys, HRPY_KEYS_REQUIREMENT)) {
        return false;
    }
    if (open_integers(keys, batch)) {
        return count_integers(keys, batch);
    }
    // Without a GIL, another thread could change the caller's list while it is read.
    batch->list = HRPY_HAS_GIL && PyList_CheckExact(keys) ? Py_NewRef(keys) : PySequence_List(keys);
    batch->count = batch->list ? (size_t)PyList_Size(batch->list) : 0;
    return batch->list != NULL;
}

bool hrpy_open_packed_batch(PyObject *keys, Py_ssize_t width, hrpy_batch *batch) {
    *batch = (hrpy_batch){.is_packed = true, .stride = width};
    if (PyObject_GetBuffer(keys, &batch->buffer, PyBUF_SIMPLE) < 0) {
        return false;
    }
    if (width <= 0 || batch->buffer.len % width) {
        return PyErr_Format(PyExc_ValueError,
                            "%zd bytes are not a whole number of keys of width %zd",
                            batch->buffer.len, width);
    }
    batch->count = (size_t)(batch->buffer.len / width);
    return true;
}

void hrpy_close_batch(hrpy_batch *batch) {
    Py_XDECREF(batch->list);
    PyBuffer_Release(&batch->buffer);
}

bool hrpy_convert_batch(hrpy_batch *batch) {
    if (!batch->list) {
        return true;
    }
    PyObject *own = PySequence_List(batch->list);
    Py_DECREF(batch->list);
    batch->list = own;
    batch->count = own ? (size_t)PyList_Size(own) : 0;
    for (Py_ssize_t i = 0; i < (Py_ssize_t)batch->count; i++) {
        PyObject *plain = hrpy_plain_key(PyList_GetItem(own, i));
        if (!plain || PyList_SetItem(own, i, plain) < 0) {
            return false;
        }
    }
    return own != NULL;
}

// Widened to 64 bits. The item need not be aligned.
HR_INLINE uint64_t integer_at(const char *item, size_t size, bool is_signed, bool is_swapped) {
    uint64_t bytes = 0;
    memcpy(&bytes, item, size);
    uint64_t little = HR_LITTLE_ENDIAN(64, bytes);
    bool is_big = is_swapped == (HR_LITTLE_ENDIAN(16, 1) == 1);
    size_t spare = 64 - 8 * size;
    uint64_t at_top = is_big ? __builtin_bswap64(little) : little << spare;
    return is_signed ? (uint64_t)((int64_t)at_top >> spare) : at_top >> spare;
}

HR_INLINE void view_integers(const hrpy_batch *batch, const char *items, size_t size, size_t count,
                             hashring_key *restrict keys, hrpy_digits *restrict digits) {
    bool is_signed = batch->is_signed, is_swapped = batch->is_swapped;
    Py_ssize_t stride = batch->stride;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = integer_at(items + (Py_ssize_t)i * stride, size, is_signed, is_swapped);
        keys[i] = hrpy_decimal(bits, is_signed, &digits[i]);
    }
}

static bool view_list(PyObject *list, size_t first, size_t count, hashring_key keys[],
                      hrpy_digits digits[]) {
    if ((size_t)PyList_Size(list) < first + count) { // a finalizer has shortened it
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!hrpy_view_key(PyList_GetItem(list, (Py_ssize_t)(first + i)), &keys[i], &digits[i])) {
            return false;
        }
    }
    return true;
}

bool hrpy_view_batch(const hrpy_batch *batch, size_t first, size_t count, hashring_key keys[],
                     hrpy_digits digits[]) {
    if (batch->list || count == 0) {
        return count == 0 || view_list(batch->list, first, count, keys, digits);
    }
    const char *items = (const char *)batch->buffer.buf + (Py_ssize_t)first * batch->stride;
    switch (batch->is_packed ? 0 : batch->buffer.itemsize) { // so that each loop knows its size
    case 1:
        view_integers(batch, items, 1, count, keys, digits);
        break;
    case 2:
        view_integers(batch, items, 2, count, keys, digits);
        break;
    case 4:
        view_integers(batch, items, 4, count, keys, digits);
        break;
    case 8:
        view_integers(batch, items, 8, count, keys, digits);
        break;
    default:
        for (size_t i = 0, width = (size_t)batch->stride; i < count; i++) {
            keys[i] = (hashring_key){items + i * width, width};
        }
    }
    return true;
}

static hashring_key *read_whole_batch(PyObject *scratch, hrpy_batch *batch) {
    if (!hrpy_convert_batch(batch) || (batch->list && PyList_Append(scratch, batch->list) < 0)) {
        return NULL;
    }
    hashring_key *keys = hrpy_allocate(scratch, batch->count, sizeof *keys);
    hrpy_digits *digits = keys ? hrpy_allocate(scratch, batch->count, sizeof *digits) : NULL;
    return digits && hrpy_view_batch(batch, 0, batch->count, keys, digits) ? keys : NULL;
}

hashring_key *hrpy_read_keys(PyObject *scratch, PyObject *given, size_t *count) {
    hrpy_batch batch;
    hashring_key *keys = hrpy_open_batch(given, &batch) ? read_whole_batch(scratch, &batch) : NULL;
    *count = batch.count;
    hrpy_close_batch(&batch);
    return keys;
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
