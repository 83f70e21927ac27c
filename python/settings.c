// The constructor's arguments as a hashring_config.
#include "binding.h"

// The library takes values as they are written in a ring file.
static bool read_option(PyObject *scratch, PyObject *pair, void *result) {
    hashring_option *option = result;
    PyObject *value = PyTuple_GetItem(pair, 1);
    option->name = hrpy_text(PyTuple_GetItem(pair, 0), "an option's name must be a str");
    if (!option->name) {
        return false;
    }
    if (PyBool_Check(value)) {
        option->value = value == Py_True ? "true" : "false";
        return true;
    }
    value = PyIndex_Check(value) ? hrpy_keep(scratch, PyNumber_ToBase(value, 10)) : value;
    option->value = value ? hrpy_text(value, "an option must be a str, int or bool") : NULL;
    return option->value != NULL;
}

static bool read_options(PyObject *scratch, PyObject *given, const hashring_option **options,
                         size_t *count) {
    static const hrpy_array_kind kind = {"options and source must be mappings",
                                         sizeof(hashring_option), read_option, true};
    if (!hrpy_is_given(given)) {
        return true;
    }
    *options = hrpy_read_array(scratch, given, &kind, count);
    return *options != NULL;
}

static bool read_datacenter(PyObject *Py_UNUSED(scratch), PyObject *pair, void *result) {
    hashring_datacenter *datacenter = result;
    datacenter->name = hrpy_text(PyTuple_GetItem(pair, 0), "a datacenter's name must be a str");
    return datacenter->name &&
           hrpy_read_u32(PyTuple_GetItem(pair, 1), "copies", 0, &datacenter->replicas);
}

bool hrpy_read_copies(PyObject *scratch, PyObject *copies, hashring_config *config) {
    static const hrpy_array_kind kind = {"copies must be an int or a mapping",
                                         sizeof(hashring_datacenter), read_datacenter, true};
    if (!hrpy_is_given(copies)) {
        return true;
    }
    if (!hrpy_is_mapping(copies)) {
        return hrpy_read_u32(copies, "copies", 1, &config->replicas);
    }
    config->datacenters = hrpy_read_array(scratch, copies, &kind, &config->datacenter_count);
    return config->datacenters != NULL;
}

bool hrpy_read_config(PyObject *scratch, PyObject *args, PyObject *kwargs,
                      hashring_config *config) {
    static const char *const names[] = {"nodes", "scheme",   "vnodes",  "copies", "hash", "label",
                                        "tie",   "hash_tag", "options", "source", NULL};
    if (kwargs && PyDict_GetItemString(kwargs, "replicas")) {
        PyErr_SetString(PyExc_TypeError,
                        "`replicas` means different things in different rings: use `vnodes` for "
                        "the points of each node, or `copies` for the nodes that hold each key");
        return false;
    }
    PyObject *nodes = NULL, *vnodes = NULL, *copies = NULL, *options = NULL, *source = NULL;
    if (!hrpy_parse(args, kwargs, "|O$zOOzzzzOO:ConsistentHashRing", names, &nodes, &config->scheme,
                    &vnodes, &copies, &config->hash, &config->label, &config->tie,
                    &config->hash_tag, &options, &source) ||
        (hrpy_is_given(vnodes) && !hrpy_read_u32(vnodes, "vnodes", 1, &config->vnodes)) ||
        !hrpy_read_copies(scratch, copies, config) ||
        !read_options(scratch, options, &config->options, &config->option_count) ||
        !read_options(scratch, source, &config->source, &config->source_count)) {
        return false;
    }
    if (!hrpy_is_given(nodes)) {
        return true;
    }
    config->nodes = hrpy_read_nodes(scratch, nodes, &config->node_count);
    return config->nodes != NULL;
}

hrpy_snapshot *hrpy_build(PyObject *args, PyObject *kwargs, bool warns) {
    hashring_config config = {0};
    hrpy_snapshot *snapshot = NULL;
    PyObject *scratch = PyList_New(0);
    if (scratch && hrpy_read_config(scratch, args, kwargs, &config)) {
        hashring_error error;
        PyThreadState *thread = PyEval_SaveThread();
        hashring *ring = hashring_new(&config, &error);
        PyEval_RestoreThread(thread);
        snapshot = hrpy_adopt(ring, &error);
    }
    if (snapshot && warns && !hrpy_warn_of_names(config.scheme, config.nodes, config.node_count)) {
        hrpy_release(snapshot);
        snapshot = NULL;
    }
    Py_XDECREF(scratch);
    return snapshot;
}
