// The class ConsistentHashRing: its life, its protocols and its table of methods.
#include "binding.h"

PyTypeObject *hrpy_ring_type;

// Even a subclass that never calls __init__ has a ring.
static PyObject *new_ring(PyTypeObject *type, PyObject *Py_UNUSED(args),
                          PyObject *Py_UNUSED(kwargs)) {
    hashring_error error;
    return hrpy_new_holder(type, hrpy_adopt(hashring_new(NULL, &error), &error));
}

static int init_ring(PyObject *self, PyObject *args, PyObject *kwargs) {
    hrpy_snapshot *snapshot = hrpy_build(args, kwargs, true);
    if (!snapshot) {
        return -1;
    }
    hrpy_replace_snapshot(self, snapshot);
    return 0;
}

static Py_ssize_t count_nodes(PyObject *self) {
    size_t count = hashring_node_count(hrpy_begin_reading(self));
    hrpy_end_reading(self);
    return (Py_ssize_t)count;
}

static int has_node(PyObject *self, PyObject *object) {
    const char *name = hrpy_text(object, HRPY_NAME_REQUIREMENT);
    if (name) {
        bool is_member = hashring_find_node(hrpy_begin_reading(self), name) != NULL;
        hrpy_end_reading(self);
        return is_member;
    }
    if (PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return -1;
    }
    PyErr_Clear(); // what cannot be a name is no member
    return 0;
}

static PyObject *iterate_names(const hashring *ring) {
    size_t count = hashring_node_count(ring);
    PyObject *names = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; names && i < count; i++) {
        PyTuple_SetItem(names, (Py_ssize_t)i, hrpy_new_name(hashring_node_at(ring, i)));
    }
    PyObject *iterator = names ? PyObject_GetIter(names) : NULL;
    Py_XDECREF(names);
    return iterator;
}

static PyObject *describe(PyObject *self, void *describer) {
    hrpy_snapshot *snapshot = hrpy_hold(self);
    PyObject *description = ((PyObject * (*)(const hashring *)) describer)(snapshot->ring);
    hrpy_release(snapshot);
    return description;
}

static PyObject *iterate(PyObject *self) {
    return describe(self, iterate_names);
}

static PyObject *represent(PyObject *self) {
    PyObject *type = PyType_GetName(Py_TYPE(self));
    hrpy_snapshot *snapshot = hrpy_hold(self);
    size_t count = hashring_node_count(snapshot->ring);
    PyObject *text = type ? PyUnicode_FromFormat("<%U: scheme %s, %zu node%s>", type,
                                                 hashring_get_config(snapshot->ring)->scheme, count,
                                                 count == 1 ? "" : "s")
                          : NULL;
    hrpy_release(snapshot);
    Py_XDECREF(type);
    return text;
}

static PyObject *size_of(PyObject *self, PyObject *Py_UNUSED(none)) {
    size_t bytes = hashring_memory(hrpy_begin_reading(self));
    hrpy_end_reading(self);
    return PyLong_FromSize_t(sizeof(hrpy_ring) + bytes);
}

// The ring file. A ring that owns no key has none, so it gives what the file would hold.
static PyObject *contents_of(const hashring *ring) {
    hashring_error error;
    char *text = hashring_dump(ring, &error);
    if (text || error.status == HASHRING_NO_MEMORY) {
        return hrpy_take_string(text, &error);
    }
    PyObject *names = iterate_names(ring); // since dicts are equal in any order
    PyObject *order = names ? PySequence_Tuple(names) : NULL;
    Py_XDECREF(names);
    return Py_BuildValue("NN", order, order ? hrpy_describe_all(ring) : NULL);
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(other, hrpy_ring_type)) {
        return Py_NewRef(Py_NotImplemented);
    }
    hrpy_snapshot *left = hrpy_hold(self), *right = hrpy_hold(other);
    PyObject *result;
    if (self == other || left == right ||
        hashring_node_count(left->ring) != hashring_node_count(right->ring)) {
        result = PyBool_FromLong((self == other || left == right) == (operation == Py_EQ));
    } else {
        PyObject *ours = contents_of(left->ring), *theirs = ours ? contents_of(right->ring) : NULL;
        result = theirs ? PyObject_RichCompare(ours, theirs, operation) : NULL;
        Py_XDECREF(ours);
        Py_XDECREF(theirs);
    }
    hrpy_release(left);
    hrpy_release(right);
    return result;
}

static PyObject *from_snapshot(PyObject *type, PyObject *snapshot) {
    if (!Py_IS_TYPE(snapshot, hrpy_snapshot_type)) {
        return hrpy_wrong_type("a pickled ring must hold a snapshot", snapshot);
    }
    return hrpy_with_snapshot(PyObject_CallMethod(type, "__new__", "O", type),
                              ((hrpy_ring *)snapshot)->snapshot);
}

// Serves the copy module too, whose copies thus share the snapshot. The state is a subclass's own.
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(none)) {
    PyObject *restore = PyObject_GetAttrString((PyObject *)Py_TYPE(self), "_from_snapshot");
    PyObject *state = restore ? PyObject_CallMethod(self, "__getstate__", NULL) : NULL;
    return Py_BuildValue("N(N)N", restore,
                         state ? hrpy_new_holder(hrpy_snapshot_type, hrpy_hold(self)) : NULL,
                         state);
}

static PyObject *copy(PyObject *self, PyObject *Py_UNUSED(none)) {
    return hrpy_call_module("copy", "copy", "(O)", self);
}

#define KEYWORDS (METH_VARARGS | METH_KEYWORDS)
#define METHOD HRPY_METHOD

static PyMethodDef methods[] = {
    METHOD("get_node", hrpy_get_node, METH_O, "($self, key, /)",
           "The name of the node that owns the key, or None. An int stands for its decimal text."),
    METHOD(
        "get_nodes", hrpy_get_nodes, METH_O, "($self, keys, /)",
        "A list of what get_node gives for each key of an iterable, or of an array of integers."),
    METHOD("get_node_indexes", hrpy_get_node_indexes, METH_O, "($self, keys, /)",
           "An array('H') of each key's owner, as an index into list(ring), or NO_NODE."),
    METHOD("get_replica_indexes", hrpy_get_replica_indexes, KEYWORDS, "($self, keys, /, count)",
           "The same with `count` entries for each key: its replicas, and then NO_NODE."),
    METHOD("get_nodes_packed", hrpy_get_nodes_packed, KEYWORDS, "($self, keys, /, width)",
           "Like get_nodes, for keys of `width` bytes each, laid end to end in a buffer."),
    METHOD("get_replicas", hrpy_get_replicas, METH_FASTCALL | METH_KEYWORDS,
           "($self, key, /, count=None)",
           "The key's nodes, primary first: at most `count`, or the ring's number of copies."),
    METHOD(
        "get_live_replicas", hrpy_get_live_replicas, KEYWORDS, "($self, key, /, down, count=None)",
        "The key's nodes while those named in `down` are out, as (name, stands_in_for or None)."),
    METHOD("explain", hrpy_explain, METH_O, "($self, key, /)",
           "What was hashed, where it fell and why each node was chosen, as a dict."),
    METHOD("get_position", hrpy_get_position, METH_O, "($self, key, /)",
           "Where the key falls, as an int in the scheme's own units."),
    METHOD("get_node_by_position", hrpy_get_node_by_position, METH_O, "($self, position, /)",
           "Like get_node, from a position. Pins play no part."),
    METHOD("get_replicas_by_position", hrpy_get_replicas_by_position, METH_FASTCALL | METH_KEYWORDS,
           "($self, position, /, count=None)", "Like get_replicas, from a position."),
    METHOD("get_node_by_hash", hrpy_get_node_by_hash, METH_O, "($self, hash, /)",
           "Like get_node, from a uniform hash of 64 bits. Pins play no part."),
    METHOD("get_replicas_by_hash", hrpy_get_replicas_by_hash, METH_FASTCALL | METH_KEYWORDS,
           "($self, hash, /, count=None)", "Like get_replicas, from such a hash."),
    METHOD("walk", hrpy_walk, METH_O, "($self, key, /)",
           "An iterator over the key's replicas, and then every other node that owns anything."),
    METHOD("walk_by_position", hrpy_walk_by_position, METH_O, "($self, position, /)",
           "Like walk, from a position."),
    METHOD("walk_by_hash", hrpy_walk_by_hash, METH_O, "($self, hash, /)",
           "Like walk, from a hash."),
    METHOD("get_arc", hrpy_get_arc, METH_FASTCALL | METH_KEYWORDS,
           "($self, position, /, count=None)",
           "The arc around a position that has the same `count` replicas, as a dict; or None."),
    METHOD("arcs", hrpy_arcs, METH_NOARGS, "($self, /)", "A list of all the arcs."),
    METHOD("moves", hrpy_arcs, METH_O, "($self, new, /)",
           "A list with an arc for each copy that moves if `new` replaces this ring."),
    METHOD("add_node", hrpy_add_node, KEYWORDS,
           "($self, /, name, weight=1, zone=None, *, address=None, datacenter=None, down=False, "
           "tokens=None, partitions=None, starts=None, bytes=None, id=None, num_tokens=None)",
           "Add a node. Adding it again with the same fields does nothing."),
    METHOD("remove_node", hrpy_remove_node, KEYWORDS, "($self, /, name)",
           "Remove a node, or raise KeyError."),
    METHOD("set_weight", hrpy_set_weight, KEYWORDS, "($self, /, name, weight)",
           "Change a node's weight. Weight 0 drains it: it stays a member but owns nothing."),
    METHOD("apply", hrpy_apply, KEYWORDS,
           "($self, /, *, add=None, remove=None, update=None, settings=None)",
           "Change many nodes, or the settings, in one step that happens wholly or not at all."),
    METHOD(
        "rebalance", hrpy_rebalance, KEYWORDS, "($self, /, max_move=1.0)",
        "Even out a balanced or redis-cluster ring, moving at most this fraction of the copies."),
    METHOD("split_ranges", hrpy_split_ranges, METH_O, "($self, keys, /)",
           "From a sample of keys, choose starts for the nodes of a range ring that have none."),
    METHOD("pin", hrpy_pin, KEYWORDS, "($self, key, /, name)", "Send one key to a chosen node."),
    METHOD("unpin", hrpy_unpin, METH_O, "($self, key, /)", "Remove a pin, or raise KeyError."),
    METHOD("stats", hrpy_stats, KEYWORDS, "($self, /, keys=None)",
           "How evenly the ring spreads all keys, or the given ones, as a dict."),
    METHOD("plan", hrpy_plan, KEYWORDS, "($self, /, new, keys=None)",
           "What moves if `new` replaces this ring, as a dict."),
    METHOD("report", hrpy_report, KEYWORDS, "($self, /, new=None, *, name=None, new_name=None)",
           "An HTML page on this ring, or on the change to `new`. It shows the names if given."),
    METHOD("load", hrpy_load, KEYWORDS | METH_CLASS,
           "($type, path, /, format=None, *, pool=None, copies=None, rebalance=False, ignore=None, "
           "weights_from=None)",
           "Read a ring file or an etcd:// URL. Given a format, import a server's own file."),
    METHOD("loads", hrpy_loads, KEYWORDS | METH_CLASS,
           "($type, text, /, format=None, *, pool=None, copies=None, rebalance=False, ignore=None, "
           "weights_from=None)",
           "Like load, from the file's text."),
    METHOD("save", hrpy_save, METH_O, "($self, path, /)", "Write the ring file atomically."),
    METHOD("dumps", hrpy_dumps, METH_NOARGS, "($self, /)", "The ring file as a str."),
    METHOD("copy", copy, METH_NOARGS, "($self, /)", "An independent ring that places keys alike."),
    METHOD("__reduce__", reduce, METH_NOARGS, "($self, /)", "Support pickle and copy."),
    METHOD("__sizeof__", size_of, METH_NOARGS, "($self, /)", "The bytes that the ring takes."),
    {"_from_snapshot", from_snapshot, METH_O | METH_CLASS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"nodes", describe, NULL, "A new dict from each name to the node's fields.",
     hrpy_describe_nodes},
    {"settings", describe, NULL, "A new dict of the constructor's keywords, defaults filled in.",
     hrpy_describe_settings},
    {"pins", describe, NULL, "A new dict from each pinned key to its node.", hrpy_describe_pins},
    {"abilities", describe, NULL, "The set of what this ring can do.", hrpy_describe_abilities},
    {"fingerprint", describe, NULL, "Sixteen hex digits. Rings that share them place keys alike.",
     hrpy_describe_fingerprint},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "ConsistentHashRing(nodes=None, *, scheme=None, vnodes=None, copies=None, "
                "hash=None, label=None, tie=None, hash_tag=None, options=None, source=None)\n--\n\n"
                "Which node owns a key.\n\n"
                "`nodes` is an iterable of names, or a mapping from name to weight or to a dict\n"
                "of add_node's keywords. `vnodes` is the number of points for each unit of weight\n"
                "(1024 by default) and `copies` the number of nodes that hold each key (1). The\n"
                "other keywords are the fields of a ring file."},
    {Py_tp_new, new_ring},
    {Py_tp_init, init_ring},
    {Py_tp_dealloc, hrpy_free_holder},
    {Py_tp_richcompare, compare},
    {Py_tp_hash, PyObject_HashNotImplemented}, // as for a list, since a ring can change
    {Py_tp_repr, represent},
    {Py_tp_iter, iterate},
    {Py_sq_length, count_nodes},
    {Py_sq_contains, has_node},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec hrpy_ring_spec = {
    .name = "hashring.ConsistentHashRing",
    .basicsize = sizeof(hrpy_ring),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
