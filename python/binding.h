// What the extension's files share. A function that fails has set a Python exception.
//
//     ConsistentHashRing ──▶ snapshot ──▶ hashring ──user_data──▶ each node's name, as a str
//     a copy, or a call ────────┘
//
// There is no lock. A snapshot with more than one reference never changes, so a call that lets
// other code run (by releasing the GIL, or by allocating a container, which may collect garbage)
// holds a reference meanwhile. A change converts its arguments first, then takes hrpy_writable and
// keeps the GIL to the end.
#ifndef HRPY_BINDING_H
#define HRPY_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "report/json.h"

#include <errno.h>
#include <hashring.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// ---- Defining types

#define HRPY_METHOD(name, function, flags, signature, doc)                                         \
    { name, (PyCFunction)(void (*)(void))(function), flags, name signature "\n--\n\n" doc }
#define HRPY_FINAL_TYPE                                                                            \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

static inline bool hrpy_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = *type ? *type : (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

// ---- snapshot.c

typedef struct {
    PyObject base;
    hashring *ring;
} hrpy_snapshot;

typedef struct {
    PyObject base;
    hrpy_snapshot *snapshot;
} hrpy_ring;

extern PyTypeObject *hrpy_snapshot_type, *hrpy_ring_type, *hrpy_walk_type;
extern PyType_Spec hrpy_snapshot_spec, hrpy_ring_spec, hrpy_walk_spec;

// Takes the ring, which has no user data yet. For NULL, raises `error`.
hrpy_snapshot *hrpy_adopt(hashring *ring, const hashring_error *error);
// Takes the reference to `snapshot`.
void hrpy_replace_snapshot(PyObject *self, hrpy_snapshot *snapshot);
// Takes a new reference to a ring, or NULL, and returns it sharing `snapshot`.
PyObject *hrpy_with_snapshot(PyObject *self, hrpy_snapshot *snapshot);
// The ring as it is now, for as long as `scratch` lasts. Checks the type of `self`.
const hashring *hrpy_frozen(PyObject *scratch, PyObject *self);
// The ring, cloned first if anything else holds it.
hashring *hrpy_writable(PyObject *self);
void hrpy_free_object(PyObject *object);

// Valid only until other code runs.
static inline const hashring *hrpy_current(PyObject *self) {
    return ((hrpy_ring *)self)->snapshot->ring;
}

// A new reference.
static inline hrpy_snapshot *hrpy_hold(PyObject *self) {
    hrpy_snapshot *snapshot = ((hrpy_ring *)self)->snapshot;
    Py_INCREF((PyObject *)snapshot);
    return snapshot;
}

static inline void hrpy_release(hrpy_snapshot *snapshot) {
    Py_XDECREF((PyObject *)snapshot);
}

// Borrowed; None for no node.
static inline PyObject *hrpy_name(const hashring_node *node) {
    return node ? node->user_data : Py_None;
}

static inline PyObject *hrpy_new_name(const hashring_node *node) {
    return Py_NewRef(hrpy_name(node));
}

// ---- errors.c: these return NULL, except for a change that succeeded

PyObject *hrpy_raise(const hashring_error *error);
PyObject *hrpy_raise_for_file(const hashring_error *error, PyObject *path);
PyObject *hrpy_wrong_type(const char *requirement, PyObject *given);
PyObject *hrpy_outcome_of_change(hashring_status status, const hashring_error *error);

// ---- arguments.c: `scratch` is a list that keeps alive whatever the results point to

#define HRPY_NAME_REQUIREMENT "a node's name must be a str"

typedef PyObject *hrpy_scratch_fn(PyObject *self, PyObject *scratch, PyObject *args,
                                  PyObject *kwargs);
PyObject *hrpy_with_scratch(hrpy_scratch_fn *call, PyObject *self, PyObject *args,
                            PyObject *kwargs);
bool hrpy_parse(PyObject *args, PyObject *kwargs, const char *format, const char *const *names,
                ...);
// Takes a new reference, or NULL, and lends it back.
PyObject *hrpy_keep(PyObject *scratch, PyObject *object);
// A dict that only the caller has, so that no other code can change it.
PyObject *hrpy_copy_mapping(PyObject *scratch, PyObject *mapping);
// Zeroed.
void *hrpy_allocate(PyObject *scratch, size_t count, size_t size);
bool hrpy_is_given(PyObject *argument);
bool hrpy_is_mapping(PyObject *object);
bool hrpy_check_collection(PyObject *object, const char *requirement);
const char *hrpy_text(PyObject *object, const char *requirement);
bool hrpy_read_u32(PyObject *object, const char *name, uint32_t least, uint32_t *value);

typedef bool hrpy_read_fn(PyObject *scratch, PyObject *object, void *result);

typedef struct {
    const char *requirement; // for the TypeError
    size_t size;
    hrpy_read_fn *read;
    bool from_mapping; // `read` is given each (key, value) pair
} hrpy_array_kind;

// Reads a collection into a C array.
void *hrpy_read_array(PyObject *scratch, PyObject *collection, const hrpy_array_kind *kind,
                      size_t *count);

// ---- keys.c

#define HRPY_KEYS_REQUIREMENT "keys must be an iterable of keys"

bool hrpy_read_other_key(PyObject *object, hashring_key *key);

static inline bool hrpy_read_str_key(PyObject *object, hashring_key *key) {
    Py_ssize_t length = 0;
    key->data = PyUnicode_AsUTF8AndSize(object, &length);
    key->length = (size_t)length;
    return key->data != NULL;
}

// Runs no other code unless it fails. The bytes last as long as the object.
static inline bool hrpy_read_key(PyObject *object, hashring_key *key) {
    return PyUnicode_CheckExact(object) ? hrpy_read_str_key(object, key)
                                        : hrpy_read_other_key(object, key);
}

hashring_key *hrpy_read_keys(PyObject *scratch, PyObject *keys, size_t *count);
// Keys, or a mapping from key to size, as a source that needs no GIL.
const hashring_key_source *hrpy_read_sample(PyObject *scratch, PyObject *keys);
// A str if the key is UTF-8, and otherwise bytes.
PyObject *hrpy_key_object(hashring_key key);

// ---- nodes.c and settings.c

// From the arguments of add_node.
bool hrpy_read_node(PyObject *scratch, PyObject *args, PyObject *kwargs, hashring_node *node);
hashring_node *hrpy_read_nodes(PyObject *scratch, PyObject *nodes, size_t *count);
// Fills `replicas` or `datacenters`.
bool hrpy_read_copies(PyObject *scratch, PyObject *copies, hashring_config *config);
// From the arguments of the constructor.
hrpy_snapshot *hrpy_build(PyObject *args, PyObject *kwargs);

// ---- results.c

// The keys of one kind of dict, made once.
typedef struct {
    const char *names; // separated by spaces
    PyObject *keys;
} hrpy_layout;

// A dict from a Py_BuildValue tuple format, without the values that are hrpy_absent().
PyObject *hrpy_record(hrpy_layout *layout, const char *format, ...);
PyObject *hrpy_absent(void);
PyObject *hrpy_text_or_absent(const char *text);
// Takes the references to `key` and `value`, and on failure to `*dict`, which becomes NULL.
void hrpy_put(PyObject **dict, PyObject *key, PyObject *value);
// The same for a list.
void hrpy_append(PyObject **list, PyObject *item);
// Frees the library's string. For NULL, raises `error`.
PyObject *hrpy_take_string(char *string, const hashring_error *error);

typedef PyObject *hrpy_describe_fn(const void *item);
PyObject *hrpy_list(const void *items, size_t count, size_t size, hrpy_describe_fn *describe);
#define HRPY_LIST(items, count, describe) hrpy_list(items, count, sizeof *(items), describe)

// ---- json.c

hr_json_builder hrpy_build_json; // makes a PyObject

// ---- describe.c: in the forms that the constructor and pin take

PyObject *hrpy_describe_settings(const hashring *ring);
PyObject *hrpy_describe_nodes(const hashring *ring);
PyObject *hrpy_describe_pins(const hashring *ring);
PyObject *hrpy_describe_fingerprint(const hashring *ring);

// ---- schemes.c

PyObject *hrpy_describe_abilities(const hashring *ring);
PyObject *hrpy_describe_schemes(PyObject *module, PyObject *none);

// ---- The methods, which ring.c lists

typedef PyObject *hrpy_method(PyObject *self, PyObject *argument);
typedef PyObject *hrpy_keyword_method(PyObject *self, PyObject *args, PyObject *kwargs);
typedef PyObject *hrpy_fast_method(PyObject *self, PyObject *const *args, Py_ssize_t positional,
                                   PyObject *names);

// lookup.c
hrpy_method hrpy_get_node, hrpy_get_nodes;
hrpy_keyword_method hrpy_get_nodes_packed;
hrpy_fast_method hrpy_get_replicas;
// For the methods that take (place, /, count=None). `place` is whatever `list` expects.
typedef size_t hrpy_lister(const hashring *ring, const void *place, const hashring_node *nodes[],
                           size_t count);
PyObject *hrpy_count_argument(PyObject *const *args, Py_ssize_t positional, PyObject *names);
// From what hrpy_count_argument gave.
bool hrpy_read_count(PyObject *self, PyObject *given, size_t *count);
PyObject *hrpy_list_replicas(PyObject *self, hrpy_lister *list, const void *place, PyObject *given);
// stand_ins.c
hrpy_keyword_method hrpy_get_live_replicas;
// position.c
hrpy_method hrpy_get_position, hrpy_get_node_by_position, hrpy_get_node_by_hash;
hrpy_fast_method hrpy_get_replicas_by_position, hrpy_get_replicas_by_hash, hrpy_get_arc;
PyObject *hrpy_position_object(hashring_position position);
bool hrpy_read_position(PyObject *object, hashring_position *position);
bool hrpy_read_hash(PyObject *object, uint64_t *hash);
// walk.c
hrpy_method hrpy_walk, hrpy_walk_by_position, hrpy_walk_by_hash;
// edit.c
hrpy_read_fn hrpy_read_name;
hrpy_method hrpy_unpin, hrpy_split_ranges;
hrpy_keyword_method hrpy_add_node, hrpy_remove_node, hrpy_set_weight, hrpy_apply;
hrpy_keyword_method hrpy_rebalance, hrpy_pin;
// files.c
hrpy_method hrpy_save, hrpy_dumps;
hrpy_keyword_method hrpy_load, hrpy_loads;
// analysis.c
hrpy_keyword_method hrpy_stats, hrpy_plan, hrpy_report;
hrpy_method hrpy_arcs;

#endif
