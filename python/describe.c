// A ring's settings, nodes and pins as plain values, from which it can be made again.
#include "binding.h"

static PyObject *describe_options(const hashring_option *options, size_t count) {
    PyObject *dict = count ? PyDict_New() : hrpy_absent();
    for (size_t i = 0; dict && i < count; i++) {
        hrpy_put(&dict, PyUnicode_FromString(options[i].name),
                 PyUnicode_FromString(options[i].value));
    }
    return dict;
}

static PyObject *describe_copies(const hashring_config *config) {
    if (config->datacenter_count == 0) {
        return PyLong_FromUnsignedLong(config->replicas);
    }
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < config->datacenter_count; i++) {
        hrpy_put(&dict, PyUnicode_FromString(config->datacenters[i].name),
                 PyLong_FromUnsignedLong(config->datacenters[i].replicas));
    }
    return dict;
}

PyObject *hrpy_describe_settings(const hashring *ring) {
    static hrpy_layout layout = {.names =
                                     "scheme vnodes copies hash label tie hash_tag options source"};
    const hashring_config *config = hashring_get_config(ring);
    return hrpy_record(&layout, "(sNNNNNNNN)", config->scheme,
                       config->vnodes ? PyLong_FromUnsignedLong(config->vnodes) : hrpy_absent(),
                       describe_copies(config), hrpy_text_or_absent(config->hash),
                       hrpy_text_or_absent(config->label), hrpy_text_or_absent(config->tie),
                       hrpy_text_or_absent(config->hash_tag),
                       describe_options(config->options, config->option_count),
                       describe_options(config->source, config->source_count));
}

static PyObject *describe_token(const void *token) {
    return PyLong_FromString(*(const char *const *)token, NULL, 10);
}

static PyObject *describe_partitions(const void *item) {
    const hashring_partitions *range = item;
    return Py_BuildValue("III", range->first, range->last, range->rank);
}

static PyObject *describe_start(const void *start) {
    return hrpy_key_object(*(const hashring_key *)start);
}

#define LIST_OR_ABSENT(items, count, describe)                                                     \
    ((count) ? HRPY_LIST(items, count, describe) : hrpy_absent())

PyObject *hrpy_describe_node(const hashring_node *node) {
    static hrpy_layout layout = {
        .names = "weight zone address datacenter bytes id down tokens partitions starts"};
    return hrpy_record(&layout, "(dNNNNNNNNN)", node->weight, hrpy_text_or_absent(node->zone),
                       hrpy_text_or_absent(node->address), hrpy_text_or_absent(node->datacenter),
                       node->bytes ? PyLong_FromUnsignedLongLong(node->bytes) : hrpy_absent(),
                       node->id ? PyLong_FromUnsignedLongLong(node->id) : hrpy_absent(),
                       node->down ? Py_NewRef(Py_True) : hrpy_absent(),
                       LIST_OR_ABSENT(node->tokens, node->token_count, describe_token),
                       LIST_OR_ABSENT(node->partitions, node->partition_count, describe_partitions),
                       LIST_OR_ABSENT(node->starts, node->start_count, describe_start));
}

PyObject *hrpy_describe_nodes(const hashring *ring) {
    PyObject *nodes = PyDict_New();
    for (size_t i = 0; nodes && i < hashring_node_count(ring); i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        hrpy_put(&nodes, hrpy_new_name(node), hrpy_describe_node(node));
    }
    return nodes;
}

static void put_pin(void *context, hashring_key key, const hashring_node *node) {
    PyObject **pins = context;
    if (*pins) {
        hrpy_put(pins, hrpy_key_object(key), hrpy_new_name(node));
    }
}

PyObject *hrpy_describe_pins(const hashring *ring) {
    PyObject *pins = PyDict_New();
    hashring_each_pin(ring, put_pin, &pins);
    return pins;
}

PyObject *hrpy_describe_all(const hashring *ring) {
    PyObject *nodes = hrpy_describe_nodes(ring);
    PyObject *settings = nodes ? hrpy_describe_settings(ring) : NULL;
    PyObject *pins = settings ? hrpy_describe_pins(ring) : NULL;
    return Py_BuildValue("(N)NN", nodes, settings, pins);
}

PyObject *hrpy_describe_fingerprint(const hashring *ring) {
    PyThreadState *thread = PyEval_SaveThread();
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, hashring_fingerprint(ring));
    PyEval_RestoreThread(thread);
    return PyUnicode_FromString(digits);
}
