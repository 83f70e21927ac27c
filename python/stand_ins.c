// get_live_replicas.
#include "binding.h"

typedef struct {
    const hashring *ring;
    bool *is_down; // by index
} outage;

static bool is_down(void *context, const hashring_node *node) {
    const outage *out = context;
    return out->is_down[hashring_node_index(out->ring, node)];
}

static PyObject *describe_live_node(const void *item) {
    const hashring_live_node *live = item;
    return PyTuple_Pack(2, hrpy_name(live->node), hrpy_name(live->stands_in_for));
}

static PyObject *get_live_replicas(PyObject *self, PyObject *scratch, PyObject *args,
                                   PyObject *kwargs) {
    static const char *const keywords[] = {"", "down", "count", NULL};
    PyObject *key_object, *down, *count_object = Py_None;
    if (!hrpy_parse(args, kwargs, "OO|O:get_live_replicas", keywords, &key_object, &down,
                    &count_object)) {
        return NULL;
    }
    size_t name_count, count;
    const char **names =
        hrpy_read_names(scratch, down, "down must be an iterable of names", &name_count);
    if (!names || !hrpy_read_count(count_object, &count)) {
        return NULL;
    }
    outage out = {.ring = hrpy_frozen(scratch, self)};
    if (!out.ring) {
        return NULL;
    }
    count = hrpy_count_in(out.ring, count);
    out.is_down = hrpy_allocate(scratch, hashring_node_count(out.ring), sizeof(bool));
    hashring_live_node *list = out.is_down ? hrpy_allocate(scratch, count, sizeof *list) : NULL;
    hrpy_key key;
    if (!list || !hrpy_read_key(key_object, &key)) {
        return NULL;
    }
    for (size_t i = 0; i < name_count; i++) {
        const hashring_node *node = hashring_find_node(out.ring, names[i]);
        if (node) { // a list of dead nodes outlasts their removal
            out.is_down[hashring_node_index(out.ring, node)] = true;
        }
    }
    count = hashring_get_live_replicas(out.ring, key.bytes.data, key.bytes.length, is_down, &out,
                                       list, count);
    hrpy_drop_key(&key);
    return HRPY_LIST(list, count, describe_live_node);
}

PyObject *hrpy_get_live_replicas(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(get_live_replicas, self, args, kwargs);
}
