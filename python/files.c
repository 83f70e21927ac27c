// Ring files and the importers. All of it runs without the GIL.
#include "binding.h"

#include "base/text.h"

typedef struct {
    PyObject *source; // a path, or the text
    hashring_read_options options;
    PyThreadState *thread;
} reading;

// If a filter makes the warning an error, that waits until the library returns.
static void warn(void *context, const char *message) {
    reading *read = context;
    PyEval_RestoreThread(read->thread);
    if (!PyErr_Occurred()) {
        PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", message);
    }
    read->thread = PyEval_SaveThread();
}

static bool read_word(PyObject *Py_UNUSED(scratch), PyObject *word, void *result) {
    const char **text = result;
    *text = hrpy_text(word, "a word to ignore must be a str");
    return *text != NULL;
}

static bool begin_reading(PyObject *scratch, PyObject *args, PyObject *kwargs, const char *format,
                          reading *read) {
    static const char *const names[] = {"",          "format", "pool",         "copies",
                                        "rebalance", "ignore", "weights_from", NULL};
    hashring_read_options *options = &read->options;
    hashring_config replication = {0};
    static const hrpy_array_kind words = {"ignore must be an iterable of str", sizeof(const char *),
                                          read_word, false};
    PyObject *copies = NULL, *ignore = NULL, *earlier = NULL;
    int rebalance = 0;
    *options = (hashring_read_options){.warn = warn, .context = read};
    if (!hrpy_parse(args, kwargs, format, names, &read->source, &options->format, &options->pool,
                    &copies, &rebalance, &ignore, &earlier) ||
        !hrpy_read_copies(scratch, copies, &replication)) {
        return false;
    }
    options->replicas = replication.replicas;
    options->datacenters = replication.datacenters;
    options->datacenter_count = replication.datacenter_count;
    options->rebalance = rebalance;
    if (hrpy_is_given(ignore)) {
        options->ignore = hrpy_read_array(scratch, ignore, &words, &options->ignore_count);
    }
    if (!PyErr_Occurred() && hrpy_is_given(earlier)) {
        options->weights_from = hrpy_frozen(scratch, earlier);
    }
    return !PyErr_Occurred();
}

// Calls the class, so that a subclass can set itself up.
static PyObject *finish_reading(PyObject *type, const reading *read, hashring *ring,
                                const hashring_error *error) {
    if (PyErr_Occurred()) {
        hashring_free(ring);
        return NULL;
    }
    if (!ring) {
        return hrpy_raise_for_file(error, read->source);
    }
    hrpy_snapshot *snapshot = hrpy_adopt(ring, error);
    PyObject *self = snapshot ? hrpy_with_snapshot(PyObject_CallNoArgs(type), snapshot) : NULL;
    hrpy_release(snapshot);
    return self;
}

// Replaces `*path` with its str or bytes, which is what an OSError shows.
static const char *read_path(PyObject *scratch, PyObject **path) {
    PyObject *encoded;
    *path = hrpy_keep(scratch, PyOS_FSPath(*path));
    return *path && PyUnicode_FSConverter(*path, &encoded) && hrpy_keep(scratch, encoded)
               ? PyBytes_AsString(encoded)
               : NULL;
}

static hashring *read_file(const hashring_read_options *options, hashring_error *error) {
    FILE *stream = fopen(options->name, "rbe");
    if (!stream) {
        error->status = HASHRING_IO;
        return NULL;
    }
    hashring *ring = hashring_read(stream, options, error);
    int cause = errno;
    fclose(stream);
    errno = cause;
    return ring;
}

static PyObject *parse(PyObject *type, reading *read) {
    hashring_key text;
    if (!hrpy_view_key(read->source, &text, NULL)) { // which is a str or bytes
        return NULL;
    }
    hashring_error error;
    read->thread = PyEval_SaveThread();
    hashring *ring = hashring_parse(text.data, text.length, &read->options, &error);
    PyEval_RestoreThread(read->thread);
    return finish_reading(type, read, ring, &error);
}

// The fleet is another extension, which may be absent.
static PyObject *load_from_etcd(PyObject *type, PyObject *scratch, reading *read) {
    read->source =
        hrpy_keep(scratch, hrpy_call_module("hashring", "_fetch", "(s)", read->options.name));
    return read->source ? parse(type, read) : NULL;
}

static PyObject *load(PyObject *type, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    reading read;
    if (!begin_reading(scratch, args, kwargs, "O|z$zOpOO:load", &read)) {
        return NULL;
    }
    read.options.name = read_path(scratch, &read.source);
    if (!read.options.name) {
        return NULL;
    }
    if (hr_starts_with(read.options.name, "etcd://") ||
        hr_starts_with(read.options.name, "etcds://")) {
        return load_from_etcd(type, scratch, &read);
    }
    hashring_error error;
    read.thread = PyEval_SaveThread();
    hashring *ring = read_file(&read.options, &error);
    PyEval_RestoreThread(read.thread);
    return finish_reading(type, &read, ring, &error);
}

PyObject *hrpy_load(PyObject *type, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(load, type, args, kwargs);
}

static PyObject *loads(PyObject *type, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    reading read;
    if (!begin_reading(scratch, args, kwargs, "O|z$zOpOO:loads", &read)) {
        return NULL;
    }
    if (!PyUnicode_Check(read.source) && !PyBytes_Check(read.source)) {
        return hrpy_wrong_type("the text must be str or bytes", read.source);
    }
    return parse(type, &read);
}

PyObject *hrpy_loads(PyObject *type, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(loads, type, args, kwargs);
}

static PyObject *save(PyObject *self, PyObject *scratch, PyObject *path,
                      PyObject *Py_UNUSED(kwargs)) {
    const char *name = read_path(scratch, &path);
    const hashring *ring = name ? hrpy_frozen(scratch, self) : NULL;
    if (!ring) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    hashring_status status = hashring_save(ring, name, &error);
    PyEval_RestoreThread(thread);
    return status == HASHRING_OK ? Py_NewRef(Py_None) : hrpy_raise_for_file(&error, path);
}

PyObject *hrpy_save(PyObject *self, PyObject *path) {
    return hrpy_with_scratch(save, self, path, NULL);
}

PyObject *hrpy_dumps(PyObject *self, PyObject *Py_UNUSED(none)) {
    hashring_error error;
    hrpy_snapshot *snapshot = hrpy_hold(self);
    PyThreadState *thread = PyEval_SaveThread();
    char *text = hashring_dump(snapshot->ring, &error);
    PyEval_RestoreThread(thread);
    hrpy_release(snapshot);
    return hrpy_take_string(text, &error);
}
