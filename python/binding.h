// What the extension's files share. A function that fails has set a Python exception.
//
//     ConsistentHashRing ──▶ snapshot ──▶ hashring ──user_data──▶ each node's name, as a str
//     a copy, or a call ────────┘
//
// A snapshot with more than one holder never changes. So a call that lets other code run (by
// releasing the GIL, or by allocating a container, which may collect garbage) holds the snapshot
// meanwhile. Short lookups and changes run no other code, and need only the GIL or, on a
// free-threaded build, the ring's lock. They convert their arguments first.
#ifndef HRPY_BINDING_H
#define HRPY_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "decimal.h"
#include "report/json.h"
#include "threads.h"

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

static inline void hrpy_free_object(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF((PyObject *)type);
}

// ---- snapshot.c

// It is no Python object, since without a GIL a count of references cannot be read reliably.
typedef struct {
    hashring *ring;
    HRPY_ATOMIC size_t holders;
} hrpy_snapshot;

// A ConsistentHashRing; or a _Snapshot, which holds one for good, in a pickle or during a call.
typedef struct {
    PyObject base;
    hrpy_snapshot *snapshot;
    pthread_mutex_t lock;
} hrpy_ring;

extern PyTypeObject *hrpy_snapshot_type, *hrpy_ring_type, *hrpy_walk_type, *hrpy_bounded_type,
    *hrpy_lease_type;
extern PyType_Spec hrpy_snapshot_spec, hrpy_ring_spec, hrpy_walk_spec, hrpy_bounded_spec,
    hrpy_lease_spec;

// Takes the ring, which has no user data yet. For NULL, raises `error`.
hrpy_snapshot *hrpy_adopt(hashring *ring, const hashring_error *error);
void hrpy_free_snapshot(hrpy_snapshot *snapshot);
// These two take the hold on `snapshot`. The first gives NULL for NULL.
PyObject *hrpy_new_holder(PyTypeObject *type, hrpy_snapshot *snapshot);
void hrpy_replace_snapshot(PyObject *self, hrpy_snapshot *snapshot);
// Takes a new reference to a ring, or NULL, and returns it sharing `snapshot`.
PyObject *hrpy_with_snapshot(PyObject *self, hrpy_snapshot *snapshot);
void hrpy_free_holder(PyObject *self);
// The ring as it is now, for as long as `scratch` lasts. Checks the type of `self`.
const hashring *hrpy_frozen(PyObject *scratch, PyObject *self);

// The ring, for a lookup that calls nothing of Python's until hrpy_end_reading.
static inline const hashring *hrpy_begin_reading(PyObject *self) {
    hrpy_lock(&((hrpy_ring *)self)->lock);
    return ((hrpy_ring *)self)->snapshot->ring;
}

static inline void hrpy_end_reading(PyObject *self) {
    hrpy_unlock(&((hrpy_ring *)self)->lock);
}

// The ring as it is now, until hrpy_release.
static inline hrpy_snapshot *hrpy_hold(PyObject *self) {
    hrpy_begin_reading(self);
    hrpy_snapshot *snapshot = ((hrpy_ring *)self)->snapshot;
    snapshot->holders++;
    hrpy_end_reading(self);
    return snapshot;
}

static inline void hrpy_release(hrpy_snapshot *snapshot) {
    if (snapshot && --snapshot->holders == 0) {
        hrpy_free_snapshot(snapshot);
    }
}

typedef struct {
    hashring *ring;
    hashring_error error;
    hrpy_snapshot *replaced; // by a clone, if anything else held it
} hrpy_change;

// After true, call nothing of Python's but Py_INCREF until the end, which gives None or raises.
bool hrpy_begin_change(PyObject *self, hrpy_change *change);
PyObject *hrpy_end_change(PyObject *self, hrpy_change *change, hashring_status status);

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
// For METH_FASTCALL: `required` arguments by position, and then perhaps one more, of this name.
bool hrpy_parse_fast(PyObject *const *args, Py_ssize_t positional, PyObject *names,
                     Py_ssize_t required, const char *name, PyObject **optional);
// Imports the module, and calls its function with a Py_BuildValue tuple format.
PyObject *hrpy_call_module(const char *module, const char *function, const char *format, ...);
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
const char **hrpy_read_names(PyObject *scratch, PyObject *names, const char *requirement,
                             size_t *count);

// ---- keys.c
//
// A plain key is a str, a bytes, or an int that fits in 64 bits. It can be read in place.

// A new reference to a plain key that stands for the same bytes. This may run other code.
PyObject *hrpy_plain_key(PyObject *object);
bool hrpy_view_other_key(PyObject *object, hashring_key *key, hrpy_digits *digits);

static inline bool hrpy_view_str(PyObject *object, hashring_key *key) {
    Py_ssize_t length = 0;
    key->data = PyUnicode_AsUTF8AndSize(object, &length);
    key->length = (size_t)length;
    return key->data != NULL;
}

// The key lasts as long as the object and `digits`. Runs no other code unless it fails. For a key
// that is not plain, it gives false and sets no exception.
static inline bool hrpy_view_key(PyObject *object, hashring_key *key, hrpy_digits *digits) {
    return PyUnicode_CheckExact(object) ? hrpy_view_str(object, key)
                                        : hrpy_view_other_key(object, key, digits);
}

typedef struct {
    hashring_key bytes;
    hrpy_digits digits;
    PyObject *converted; // if the key was not plain
} hrpy_key;

bool hrpy_convert_key(PyObject *object, hrpy_key *key);

// Any key. After true, call hrpy_drop_key.
static inline bool hrpy_read_key(PyObject *object, hrpy_key *key) {
    key->converted = NULL;
    return hrpy_view_key(object, &key->bytes, &key->digits) || hrpy_convert_key(object, key);
}

static inline void hrpy_drop_key(hrpy_key *key) {
    Py_XDECREF(key->converted);
}

// A str if the key is UTF-8, and otherwise bytes.
PyObject *hrpy_key_object(hashring_key key);

// ---- key_batch.c

#define HRPY_KEYS_REQUIREMENT "keys must be an iterable of keys"

typedef struct {
    size_t count;
    PyObject *list; // which may be the caller's; or NULL, and the keys are in the buffer
    Py_buffer buffer;
    Py_ssize_t stride;
    bool is_packed;             // its items are bytes, not integers
    bool is_signed, is_swapped; // the second, from this machine's byte order
} hrpy_batch;

// Close the batch even if these fail.
bool hrpy_open_batch(PyObject *keys, hrpy_batch *batch);
bool hrpy_open_packed_batch(PyObject *keys, Py_ssize_t width, hrpy_batch *batch);
void hrpy_close_batch(hrpy_batch *batch);
// As hrpy_view_key, for some of the keys. A buffer's need no GIL.
bool hrpy_view_batch(const hrpy_batch *batch, size_t first, size_t count, hashring_key keys[],
                     hrpy_digits digits[]);
// Gives the batch a list of its own, in which every key is plain.
bool hrpy_convert_batch(hrpy_batch *batch);
hashring_key *hrpy_read_keys(PyObject *scratch, PyObject *given, size_t *count);
// Keys, or a mapping from key to size, as a source that needs no GIL.
const hashring_key_source *hrpy_read_sample(PyObject *scratch, PyObject *keys);

// ---- nodes.c and settings.c

// From the arguments of add_node.
bool hrpy_read_node(PyObject *scratch, PyObject *args, PyObject *kwargs, hashring_node *node);
// Of the first that the scheme's peer would name otherwise. False if a filter makes that an error.
bool hrpy_warn_of_names(const char *scheme, const hashring_node *nodes, size_t count);
hashring_node *hrpy_read_nodes(PyObject *scratch, PyObject *nodes, size_t *count);
// Fills `replicas` or `datacenters`.
bool hrpy_read_copies(PyObject *scratch, PyObject *copies, hashring_config *config);
// These two, from the arguments of the constructor.
bool hrpy_read_config(PyObject *scratch, PyObject *args, PyObject *kwargs, hashring_config *config);
hrpy_snapshot *hrpy_build(PyObject *args, PyObject *kwargs, bool warns); // of the nodes' names

// ---- results.c

// The keys of one kind of dict, made once.
typedef struct {
    const char *names; // separated by spaces
    PyObject *HRPY_ATOMIC keys;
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
PyObject *hrpy_describe_node(const hashring_node *node);
PyObject *hrpy_describe_nodes(const hashring *ring);
PyObject *hrpy_describe_pins(const hashring *ring);
// The arguments from which a _Snapshot is made again.
PyObject *hrpy_describe_all(const hashring *ring);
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
hrpy_method hrpy_get_node;
hrpy_fast_method hrpy_get_replicas;
void hrpy_set_names(PyObject *list, size_t first, const hashring_node *const *nodes, size_t count);
// The `count=None` of a method, or NULL if it is left out. None becomes HRPY_COPIES.
#define HRPY_COPIES SIZE_MAX
bool hrpy_read_count(PyObject *given, size_t *count);
// The same, for a method that takes (place, /, count=None).
bool hrpy_parse_count(PyObject *const *args, Py_ssize_t positional, PyObject *names, size_t *count);
// How many nodes to ask this ring for.
size_t hrpy_count_in(const hashring *ring, size_t count);
// `place` is whatever `list` expects.
typedef size_t hrpy_lister(const hashring *ring, const void *place, const hashring_node *nodes[],
                           size_t count);
PyObject *hrpy_list_replicas(PyObject *self, hrpy_lister *list, const void *place, size_t count);
// batch.c
enum { HRPY_NO_NODE = HASHRING_MAX_NODES }; // an index that no node can have
hrpy_method hrpy_get_nodes, hrpy_get_node_indexes;
hrpy_keyword_method hrpy_get_nodes_packed, hrpy_get_replica_indexes;
// explain.c
hrpy_method hrpy_explain;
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
