// Arcs, stats, plans and reports.
#include "binding.h"

static bool read_optional_sample(PyObject *scratch, PyObject *keys,
                                 const hashring_key_source **sample) {
    *sample = hrpy_is_given(keys) ? hrpy_read_sample(scratch, keys) : NULL;
    return *sample || !hrpy_is_given(keys);
}

static PyObject *measure(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"keys", NULL};
    PyObject *keys = NULL;
    const hashring_key_source *sample;
    if (!hrpy_parse(args, kwargs, "|O:stats", names, &keys) ||
        !read_optional_sample(scratch, keys, &sample)) {
        return NULL;
    }
    const hashring *ring = hrpy_frozen(scratch, self);
    if (!ring) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    hashring_stats *stats = hashring_stats_new(ring, sample, &error);
    PyEval_RestoreThread(thread);
    PyObject *result = stats ? hr_json_of_stats(hrpy_build_json, ring, stats) : hrpy_raise(&error);
    hashring_stats_free(stats);
    return result;
}

PyObject *hrpy_stats(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(measure, self, args, kwargs);
}

static PyObject *compare(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"new", "keys", NULL};
    PyObject *other, *keys = NULL;
    hashring_plan_options options = {0};
    if (!hrpy_parse(args, kwargs, "O|O:plan", names, &other, &keys) ||
        !read_optional_sample(scratch, keys, &options.keys)) {
        return NULL;
    }
    const hashring *before = hrpy_frozen(scratch, self);
    const hashring *after = before ? hrpy_frozen(scratch, other) : NULL;
    if (!after) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    hashring_plan *plan = hashring_plan_new(before, after, &options, &error);
    PyEval_RestoreThread(thread);
    PyObject *result = plan ? hr_json_of_plan(hrpy_build_json, plan) : hrpy_raise(&error);
    hashring_plan_free(plan);
    return result;
}

PyObject *hrpy_plan(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(compare, self, args, kwargs);
}

static PyObject *report(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"new", "name", "new_name", NULL};
    PyObject *other = NULL;
    const char *name = NULL, *new_name = NULL;
    if (!hrpy_parse(args, kwargs, "|O$zz:report", names, &other, &name, &new_name)) {
        return NULL;
    }
    const hashring *ring = hrpy_frozen(scratch, self);
    const hashring *after = ring && hrpy_is_given(other) ? hrpy_frozen(scratch, other) : NULL;
    if (PyErr_Occurred()) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    char *page = hashring_named_report(ring, name, after, new_name, &error);
    PyEval_RestoreThread(thread);
    return hrpy_take_string(page, &error);
}

PyObject *hrpy_report(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(report, self, args, kwargs);
}

// With `other`, the moves to it.
static PyObject *list_arcs(PyObject *self, PyObject *scratch, PyObject *other,
                           PyObject *Py_UNUSED(kwargs)) {
    const hashring *ring = hrpy_frozen(scratch, self);
    const hashring *after = ring && other ? hrpy_frozen(scratch, other) : NULL;
    if (PyErr_Occurred()) {
        return NULL;
    }
    hashring_error error;
    hashring_arcs *arcs =
        after ? hashring_moves_new(ring, after, &error) : hashring_arcs_new(ring, &error);
    PyObject *list = arcs ? PyList_New(0) : hrpy_raise(&error);
    for (const hashring_arc *arc; list && (arc = hashring_arcs_next(arcs)) != NULL;) {
        hrpy_append(&list, hr_json_of_arc(hrpy_build_json, arc));
    }
    hashring_arcs_free(arcs);
    return list;
}

PyObject *hrpy_arcs(PyObject *self, PyObject *other) {
    return hrpy_with_scratch(list_arcs, self, other, NULL);
}
