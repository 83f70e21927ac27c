// Lookups of many keys in one call, which give names or indexes.
#include "binding.h"

#include "members/member.h"

enum { PART = 192, WORTH_RELEASING_GIL = 4096 };

// ---- Names

// It runs no other code, so the list of keys cannot change under it.
static bool fill_names(const hashring *ring, const hrpy_batch *batch, PyObject *names) {
    for (size_t done = 0; done < batch->count; done += PART) {
        size_t count = HR_MIN(batch->count - done, (size_t)PART);
        hashring_key keys[PART];
        hrpy_digits digits[PART];
        const hashring_node *nodes[PART];
        if (!hrpy_view_batch(batch, done, count, keys, digits)) {
            return false;
        }
        hashring_get_nodes(ring, keys, count, nodes);
        hrpy_set_names(names, done, nodes, count);
    }
    return true;
}

static PyObject *list_names(const hashring *ring, const hrpy_batch *batch,
                            size_t Py_UNUSED(width)) {
    PyObject *names = PyList_New((Py_ssize_t)batch->count);
    if (names && !fill_names(ring, batch, names)) {
        Py_CLEAR(names);
    }
    return names;
}

// ---- Indexes

// By owner number. hashring_node_index would search for each key, once a node has been removed.
static uint16_t *index_table(const hashring *ring) {
    size_t count = hashring_node_count(ring), highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = HR_MAX(highest, hr_id_of(hashring_node_at(ring, i)));
    }
    uint16_t *table = PyMem_Malloc((highest + 1) * sizeof *table);
    if (table) {
        table[hr_id_of(NULL)] = HRPY_NO_NODE;
        for (size_t i = 0; i < count; i++) {
            table[hr_id_of(hashring_node_at(ring, i))] = (uint16_t)i;
        }
    }
    return table;
}

typedef struct {
    size_t width; // entries for each key
    uint16_t *table;
    const hashring_node **nodes; // room for PART, or for one key's
} indexing;

static bool fill_indexes(const hashring *ring, const hrpy_batch *batch, indexing with,
                         uint16_t *indexes) {
    size_t step = HR_MAX(PART / with.width, 1);
    for (size_t done = 0; done < batch->count; done += step) {
        size_t count = HR_MIN(batch->count - done, step);
        hashring_key keys[PART];
        hrpy_digits digits[PART];
        if (!hrpy_view_batch(batch, done, count, keys, digits)) {
            return false;
        }
        hashring_get_replica_lists(ring, keys, count, with.nodes, with.width);
        for (size_t i = 0; i < count * with.width; i++) {
            *indexes++ = with.table[hr_id_of(with.nodes[i])];
        }
    }
    return true;
}

static bool write_indexes(const hashring *ring, const hrpy_batch *batch, size_t width,
                          uint16_t *indexes) {
    indexing with = {width, index_table(ring),
                     PyMem_Calloc(HR_MAX(width, (size_t)PART), sizeof(const hashring_node *))};
    bool is_written = false;
    if (with.table && with.nodes) {
        PyThreadState *thread =
            !batch->list && batch->count >= WORTH_RELEASING_GIL ? PyEval_SaveThread() : NULL;
        is_written = fill_indexes(ring, batch, with, indexes);
        if (thread) {
            PyEval_RestoreThread(thread);
        }
    } else {
        PyErr_NoMemory();
    }
    PyMem_Free(with.table);
    PyMem_Free(with.nodes);
    return is_written;
}

static PyObject *new_array(size_t count, size_t width) {
    if (count > PY_SSIZE_T_MAX / width) {
        return PyErr_NoMemory();
    }
    PyObject *one = hrpy_call_module("array", "array", "(s(i))", "H", 0);
    PyObject *array = one ? PySequence_Repeat(one, (Py_ssize_t)(count * width)) : NULL;
    Py_XDECREF(one);
    return array;
}

static PyObject *list_indexes(const hashring *ring, const hrpy_batch *batch, size_t width) {
    Py_buffer room = {0};
    PyObject *array = new_array(batch->count, width);
    bool is_written = array && PyObject_GetBuffer(array, &room, PyBUF_WRITABLE) == 0 &&
                      write_indexes(ring, batch, width, room.buf);
    PyBuffer_Release(&room);
    if (!is_written) {
        Py_CLEAR(array);
    }
    return array;
}

// ---- The methods

// Gives NULL with no exception if the batch has to be converted first.
typedef PyObject *answer_fn(const hashring *ring, const hrpy_batch *batch, size_t width);

static PyObject *try_answer(PyObject *self, const hrpy_batch *batch, answer_fn *answer,
                            size_t width) {
    hrpy_snapshot *snapshot = hrpy_hold(self);
    PyObject *result = answer(snapshot->ring, batch, width);
    hrpy_release(snapshot);
    return result;
}

// Most lists can be read as they are, so the others cost a second try.
static PyObject *answer_batch(PyObject *self, hrpy_batch *batch, answer_fn *answer, size_t width) {
    PyObject *result = try_answer(self, batch, answer, width);
    return result || PyErr_Occurred() || !hrpy_convert_batch(batch)
               ? result
               : try_answer(self, batch, answer, width);
}

static PyObject *look_up(PyObject *self, PyObject *keys, answer_fn *answer, size_t width) {
    hrpy_batch batch;
    PyObject *result =
        hrpy_open_batch(keys, &batch) ? answer_batch(self, &batch, answer, width) : NULL;
    hrpy_close_batch(&batch);
    return result;
}

PyObject *hrpy_get_nodes(PyObject *self, PyObject *keys) {
    return look_up(self, keys, list_names, 1);
}

PyObject *hrpy_get_node_indexes(PyObject *self, PyObject *keys) {
    return look_up(self, keys, list_indexes, 1);
}

PyObject *hrpy_get_replica_indexes(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"", "count", NULL};
    PyObject *keys;
    Py_ssize_t count;
    if (!hrpy_parse(args, kwargs, "On:get_replica_indexes", names, &keys, &count)) {
        return NULL;
    }
    return count >= 1 && count <= HASHRING_MAX_NODES
               ? look_up(self, keys, list_indexes, (size_t)count)
               : PyErr_Format(PyExc_ValueError, "count must be from 1 to %d", HASHRING_MAX_NODES);
}

PyObject *hrpy_get_nodes_packed(PyObject *self, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"", "width", NULL};
    PyObject *keys;
    Py_ssize_t width;
    if (!hrpy_parse(args, kwargs, "On:get_nodes_packed", names, &keys, &width)) {
        return NULL;
    }
    hrpy_batch batch;
    PyObject *names_found = hrpy_open_packed_batch(keys, width, &batch)
                                ? try_answer(self, &batch, list_names, 1)
                                : NULL;
    hrpy_close_batch(&batch);
    return names_found;
}
