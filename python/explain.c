// explain: why a key goes where it does, under the names of `hashring lookup --explain --json`.
#include "binding.h"

static PyObject *describe_name(const void *choice) {
    return hrpy_new_name(((const hashring_choice *)choice)->node);
}

static PyObject *describe_reason(const void *choice) {
    return PyUnicode_FromString(((const hashring_choice *)choice)->reason);
}

static PyObject *describe(const hashring_explanation *why) {
    static hrpy_layout layout = {.names =
                                     "nodes reasons hashed hash position start token partition"};
    return hrpy_record(
        &layout, "(NNNNNNNN)", HRPY_LIST(why->choices, why->choice_count, describe_name),
        HRPY_LIST(why->choices, why->choice_count, describe_reason),
        why->hash ? hrpy_key_object(why->hashed) : hrpy_absent(), hrpy_text_or_absent(why->hash),
        why->hash ? hrpy_position_object(why->position) : hrpy_absent(),
        why->hash ? hrpy_absent() : hrpy_key_object(why->start),
        why->has_token ? hrpy_position_object(why->token) : hrpy_absent(),
        why->has_partition ? PyLong_FromUnsignedLong(why->partition) : hrpy_absent());
}

PyObject *hrpy_explain(PyObject *self, PyObject *object) {
    hrpy_key key;
    if (!hrpy_read_key(object, &key)) {
        return NULL;
    }
    hashring_error error;
    hrpy_snapshot *snapshot = hrpy_hold(self);
    hashring_explanation *why =
        hashring_explain(snapshot->ring, key.bytes.data, key.bytes.length, &error);
    PyObject *result = why ? describe(why) : hrpy_raise(&error);
    hashring_explanation_free(why);
    hrpy_release(snapshot);
    hrpy_drop_key(&key);
    return result;
}
