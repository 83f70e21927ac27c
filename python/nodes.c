// Nodes, from the forms in which callers give them.
#include "binding.h"

static bool read_token(PyObject *scratch, PyObject *token, void *result) {
    PyObject *digits = hrpy_keep(scratch, PyNumber_ToBase(token, 10));
    const char **text = result;
    *text = digits ? PyUnicode_AsUTF8AndSize(digits, NULL) : NULL;
    return *text != NULL;
}

static bool read_partitions(PyObject *Py_UNUSED(scratch), PyObject *run, void *result) {
    Py_ssize_t size = PyTuple_Check(run) ? PyTuple_Size(run) : 0;
    if (size != 2 && size != 3) {
        PyErr_SetString(PyExc_TypeError,
                        "partitions are tuples: (first, last) or (first, last, rank)");
        return false;
    }
    hashring_partitions *range = result;
    return hrpy_read_u32(PyTuple_GetItem(run, 0), "a partition", 0, &range->first) &&
           hrpy_read_u32(PyTuple_GetItem(run, 1), "a partition", 0, &range->last) &&
           (size == 2 || hrpy_read_u32(PyTuple_GetItem(run, 2), "a rank", 0, &range->rank));
}

static bool read_ownership(PyObject *scratch, PyObject *tokens, PyObject *partitions,
                           PyObject *starts, hashring_node *node) {
    static const hrpy_array_kind token_list = {"tokens must be an iterable of ints",
                                               sizeof(const char *), read_token, false};
    static const hrpy_array_kind partition_list = {"partitions must be an iterable of tuples",
                                                   sizeof(hashring_partitions), read_partitions,
                                                   false};
    if (hrpy_is_given(tokens)) {
        node->tokens = hrpy_read_array(scratch, tokens, &token_list, &node->token_count);
    }
    if (hrpy_is_given(partitions) && !PyErr_Occurred()) {
        node->partitions =
            hrpy_read_array(scratch, partitions, &partition_list, &node->partition_count);
    }
    if (hrpy_is_given(starts) && !PyErr_Occurred()) {
        node->starts = hrpy_read_keys(scratch, starts, &node->start_count);
    }
    return !PyErr_Occurred();
}

bool hrpy_read_node(PyObject *scratch, PyObject *args, PyObject *kwargs, hashring_node *node) {
    static const char *const names[] = {"name", "weight",     "zone",       "address", "datacenter",
                                        "down", "tokens",     "partitions", "starts",  "bytes",
                                        "id",   "num_tokens", NULL};
    PyObject *tokens = NULL, *partitions = NULL, *starts = NULL, *bytes = NULL, *id = NULL,
             *num_tokens = NULL;
    int down = 0;
    *node = (hashring_node){.weight = 1};
    if (!hrpy_parse(args, kwargs, "s|dz$zzpOOOOOO:add_node", names, &node->name, &node->weight,
                    &node->zone, &node->address, &node->datacenter, &down, &tokens, &partitions,
                    &starts, &bytes, &id, &num_tokens) ||
        (hrpy_is_given(num_tokens) &&
         !hrpy_read_u32(num_tokens, "num_tokens", 1, &node->num_tokens))) {
        return false;
    }
    hashring_node_set_weight(node, node->weight);
    node->down = down;
    uint32_t number = 0;
    if (hrpy_is_given(id) && !hrpy_read_u32(id, "id", 1, &number)) {
        return false;
    }
    node->id = number;
    node->bytes = hrpy_is_given(bytes) ? PyLong_AsUnsignedLongLong(bytes) : 0;
    return !PyErr_Occurred() && read_ownership(scratch, tokens, partitions, starts, node);
}

// Takes the reference to `args`.
static bool read_with_fields(PyObject *scratch, PyObject *args, PyObject *fields,
                             hashring_node *node) {
    if (!hrpy_keep(scratch, args)) {
        return false;
    }
    PyObject *kwargs = hrpy_copy_mapping(scratch, fields);
    return kwargs && hrpy_read_node(scratch, args, kwargs, node);
}

// A name, or a mapping of fields.
static bool read_listed_node(PyObject *scratch, PyObject *item, void *result) {
    hashring_node *node = result;
    if (!PyUnicode_Check(item) && hrpy_is_mapping(item)) {
        return read_with_fields(scratch, PyTuple_New(0), item, node);
    }
    node->name = hrpy_text(item, HRPY_NAME_REQUIREMENT);
    return node->name != NULL;
}

// A name with its weight, or with a mapping of its other fields.
static bool read_mapped_node(PyObject *scratch, PyObject *pair, void *node) {
    PyObject *value = PyTuple_GetItem(pair, 1);
    if (!hrpy_text(PyTuple_GetItem(pair, 0), HRPY_NAME_REQUIREMENT)) {
        return false;
    }
    return !PyNumber_Check(value) && hrpy_is_mapping(value)
               ? read_with_fields(scratch, PyTuple_GetSlice(pair, 0, 1), value, node)
               : hrpy_read_node(scratch, pair, NULL, node);
}

bool hrpy_warn_of_names(const char *scheme, const hashring_node *nodes, size_t count) {
    for (const hashring_node *node = nodes; scheme && count--; node++) {
        hashring_server_name peers;
        hashring_error error;
        if (node->address) { // with an address beside it, the name is the user's own choice
            continue;
        }
        if (hashring_name_server(scheme, node->name, &peers, &error) != HASHRING_OK) {
            // A `field` means that it can be no node's name, which the ring will refuse.
            return error.field || PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", error.message) == 0;
        }
        if (strcmp(peers.name, node->name) != 0) {
            return PyErr_WarnFormat(PyExc_UserWarning, 1,
                                    "%s would hash the server \"%s\" as \"%s\"; use that name, or "
                                    "give the node an address if its name is right",
                                    scheme, node->name, peers.name) == 0;
        }
    }
    return true;
}

hashring_node *hrpy_read_nodes(PyObject *scratch, PyObject *nodes, size_t *count) {
    bool mapped = hrpy_is_mapping(nodes);
    hrpy_array_kind kind = {"nodes must be an iterable of names, or a mapping from name to weight",
                            sizeof(hashring_node), mapped ? read_mapped_node : read_listed_node,
                            mapped};
    return hrpy_read_array(scratch, nodes, &kind, count);
}
