// Reading and changing a pool's ring. Both run without the GIL.
#include "fleet.h"

PyObject *hrpy_fetch(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *url;
    if (!PyArg_ParseTuple(args, "s:fetch", &url)) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    hashring *ring = hashring_fleet_load(url, &error);
    PyEval_RestoreThread(thread);
    PyObject *text = ring ? hrpy_ring_text(ring) : hrpy_raise_for_pool(&error);
    hashring_free(ring);
    return text;
}

// An exception in a callback stays set until the library returns.
typedef struct {
    PyObject *stream;
    PyThreadState *thread;
} publication;

static bool stream(void *context, const hashring *before, const hashring *after) {
    publication *self = context;
    PyEval_RestoreThread(self->thread);
    PyObject *old = PyErr_Occurred() ? NULL : hrpy_ring_object(before);
    PyObject *new = old ? hrpy_ring_object(after) : NULL;
    Py_XDECREF(new ? PyObject_CallFunctionObjArgs(self->stream, old, new, NULL) : NULL);
    Py_XDECREF(old);
    Py_XDECREF(new);
    bool is_streamed = !PyErr_Occurred();
    self->thread = PyEval_SaveThread();
    return is_streamed;
}

static bool is_cancelled(void *context) {
    publication *self = context;
    PyEval_RestoreThread(self->thread);
    bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    self->thread = PyEval_SaveThread();
    return has_raised;
}

static void warn(void *context, const char *message) {
    publication *self = context;
    PyEval_RestoreThread(self->thread);
    hrpy_log(message);
    self->thread = PyEval_SaveThread();
}

static hashring *parse(const char *text, hashring_error *error) {
    return text && !error->status ? hashring_parse(text, strlen(text), NULL, error) : NULL;
}

PyObject *hrpy_publish(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text, *url, *replaced_text;
    int cache;
    publication self;
    hashring_publish_options options = {
        .warn = warn, .is_cancelled = is_cancelled, .context = &self};
    if (!PyArg_ParseTuple(args, "sspOzd:publish", &text, &url, &cache, &self.stream, &replaced_text,
                          &options.timeout)) {
        return NULL;
    }
    if (self.stream != Py_None && !PyCallable_Check(self.stream)) {
        return hrpy_wrong_type("stream must be callable", self.stream);
    }
    options.cache = cache;
    options.stream = self.stream != Py_None ? stream : NULL;
    hashring_error error = {0};
    self.thread = PyEval_SaveThread();
    hashring *ring = parse(text, &error);
    hashring *replaced = parse(replaced_text, &error);
    options.replaces = replaced;
    hashring_status status =
        error.status ? error.status : hashring_publish(url, ring, &options, &error);
    hashring_free(ring);
    hashring_free(replaced);
    PyEval_RestoreThread(self.thread);
    if (PyErr_Occurred()) {
        return NULL;
    }
    return status == HASHRING_OK ? Py_NewRef(Py_None) : hrpy_raise_for_pool(&error);
}
