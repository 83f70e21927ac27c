// stats, plan and report. The dicts have the keys that the command prints with --json.
#include "binding.h"

// A warning may quote part of a key, so it need not be UTF-8.
static PyObject *describe_warning(const void *warning) {
    return PyUnicode_FromFormat("%s", *(const char *const *)warning);
}

static PyObject *describe_heir(const void *item) {
    static hrpy_layout layout = {.names = "name fraction"};
    const hashring_heir *heir = item;
    return hrpy_record(&layout, "(Od)", hrpy_name(heir->node), heir->fraction);
}

static PyObject *describe_node_stats(const void *item) {
    static hrpy_layout layout = {.names = "name weight share fair_share primary_share datacenter "
                                          "zone points heir_count heirs"};
    const hashring_node_stats *each = item;
    size_t listed = Py_MIN(each->heir_count, HASHRING_MAX_HEIRS);
    return hrpy_record(&layout, "(OddddNNnnN)", hrpy_name(each->node), each->node->weight,
                       each->share, each->fair_share, each->primary_share,
                       hrpy_text_or_absent(each->node->datacenter),
                       hrpy_text_or_absent(each->node->zone), (Py_ssize_t)each->points,
                       (Py_ssize_t)each->heir_count, HRPY_LIST(each->heirs, listed, describe_heir));
}

static PyObject *describe_zone_stats(const void *item) {
    static hrpy_layout layout = {.names = "name datacenter nodes share fair_share primary_share"};
    const hashring_zone_stats *zone = item;
    return hrpy_record(&layout, "(zNnddd)", zone->zone, hrpy_text_or_absent(zone->datacenter),
                       (Py_ssize_t)zone->node_count, zone->share, zone->fair_share,
                       zone->primary_share);
}

static PyObject *describe_stats(const hashring *ring, const hashring_stats *stats) {
    static hrpy_layout layout = {.names = "peak_to_mean low_to_mean spread scheme copies "
                                          "fingerprint keys collisions unowned pins nodes zones "
                                          "warnings"};
    return hrpy_record(&layout, "(dddsnNnndnNNN)", stats->peak_to_mean, stats->low_to_mean,
                       stats->spread, hashring_get_config(ring)->scheme,
                       (Py_ssize_t)hashring_copies(ring), hrpy_describe_fingerprint(ring),
                       (Py_ssize_t)stats->key_count, (Py_ssize_t)stats->collisions, stats->unowned,
                       (Py_ssize_t)hashring_pin_count(ring),
                       HRPY_LIST(stats->nodes, stats->node_count, describe_node_stats),
                       HRPY_LIST(stats->zones, stats->zone_count, describe_zone_stats),
                       HRPY_LIST(stats->warnings, stats->warning_count, describe_warning));
}

static bool read_optional_sample(PyObject *scratch, PyObject *keys,
                                 const hashring_key_source **sample) {
    *sample = hrpy_is_given(keys) ? hrpy_read_sample(scratch, keys) : NULL;
    return *sample || !hrpy_is_given(keys);
}

static PyObject *measure(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"keys", NULL};
    PyObject *keys = NULL;
    const hashring_key_source *sample;
    if (!hrpy_parse(args, kwargs, "|O:stats", names, &keys) ||
        !read_optional_sample(scratch, keys, &sample)) {
        return NULL;
    }
    const hashring *ring = hrpy_frozen(scratch, self);
    if (!ring) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    hashring_stats *stats = hashring_stats_new(ring, sample, &error);
    PyEval_RestoreThread(thread);
    PyObject *result = stats ? describe_stats(ring, stats) : hrpy_raise(&error);
    hashring_stats_free(stats);
    return result;
}

PyObject *hrpy_stats(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(measure, self, args, kwargs);
}

static PyObject *describe_transfer(const void *item) {
    static hrpy_layout layout = {.names = "from to share between_unchanged"};
    const hashring_transfer *each = item;
    return hrpy_record(&layout, "(OOdO)", hrpy_name(each->from), hrpy_name(each->to), each->share,
                       each->between_unchanged ? Py_True : Py_False);
}

static PyObject *describe_node_plan(const void *item) {
    static hrpy_layout layout = {.names = "name before after change"};
    const hashring_node_plan *node = item;
    const char *change = node->changed ? "changed" : NULL;
    if (!node->before || !node->after) {
        change = node->after ? "added" : "removed";
    }
    return hrpy_record(&layout, "(Oddz)", hrpy_name(node->after ? node->after : node->before),
                       node->share_before, node->share_after, change);
}

static const char *address_of(const hashring_node *node) {
    return node->address ? node->address : node->name;
}

static PyObject *describe_address_change(const void *item) {
    static hrpy_layout layout = {.names = "name from to"};
    const hashring_node_plan *node = item;
    return node->readdressed ? hrpy_record(&layout, "(sss)", node->name, address_of(node->before),
                                           address_of(node->after))
                             : hrpy_absent();
}

static PyObject *describe_pin_move(const void *item) {
    static hrpy_layout for_text = {.names = "key from to"};
    static hrpy_layout for_bytes = {.names = "key_hex from to"};
    const hashring_pin_move *move = item;
    PyObject *key = hrpy_key_object(move->key);
    if (!key) {
        return NULL;
    }
    bool is_text = PyUnicode_Check(key);
    PyObject *shown = is_text ? Py_NewRef(key) : PyObject_CallMethod(key, "hex", NULL);
    Py_DECREF(key);
    return hrpy_record(is_text ? &for_text : &for_bytes, "(NOO)", shown, hrpy_name(move->from),
                       hrpy_name(move->to));
}

static PyObject *describe_plan(const hashring_plan *plan) {
    static hrpy_layout layout = {.names = "moved minimum ideal between_unchanged method keys "
                                          "moved_keys transfers nodes address_changes pins "
                                          "warnings"};
    static const char *const methods[] = {
        [HASHRING_EXACT] = "exact", [HASHRING_SAMPLED] = "sampled", [HASHRING_GIVEN_KEYS] = "keys"};
    return hrpy_record(&layout, "(ddddsnnNNNNN)", plan->moved, plan->minimum, plan->ideal,
                       plan->between_unchanged, methods[plan->method], (Py_ssize_t)plan->key_count,
                       (Py_ssize_t)plan->moved_key_count,
                       HRPY_LIST(plan->transfers, plan->transfer_count, describe_transfer),
                       HRPY_LIST(plan->nodes, plan->node_count, describe_node_plan),
                       HRPY_LIST(plan->nodes, plan->node_count, describe_address_change),
                       HRPY_LIST(plan->pin_moves, plan->pin_move_count, describe_pin_move),
                       HRPY_LIST(plan->warnings, plan->warning_count, describe_warning));
}

static PyObject *compare(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"new", "keys", NULL};
    PyObject *other, *keys = NULL;
    hashring_plan_options options = {0};
    if (!hrpy_parse(args, kwargs, "O|O:plan", names, &other, &keys) ||
        !read_optional_sample(scratch, keys, &options.keys)) {
        return NULL;
    }
    const hashring *before = hrpy_frozen(scratch, self);
    const hashring *after = before ? hrpy_frozen(scratch, other) : NULL;
    if (!after) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    hashring_plan *plan = hashring_plan_new(before, after, &options, &error);
    PyEval_RestoreThread(thread);
    PyObject *result = plan ? describe_plan(plan) : hrpy_raise(&error);
    hashring_plan_free(plan);
    return result;
}

PyObject *hrpy_plan(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(compare, self, args, kwargs);
}

static PyObject *report(PyObject *self, PyObject *scratch, PyObject *args, PyObject *kwargs) {
    static const char *const names[] = {"new", NULL};
    PyObject *other = NULL;
    if (!hrpy_parse(args, kwargs, "|O:report", names, &other)) {
        return NULL;
    }
    const hashring *ring = hrpy_frozen(scratch, self);
    const hashring *after = ring && hrpy_is_given(other) ? hrpy_frozen(scratch, other) : NULL;
    if (PyErr_Occurred()) {
        return NULL;
    }
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    char *page = hashring_report(ring, after, &error);
    PyEval_RestoreThread(thread);
    return hrpy_take_string(page, &error);
}

PyObject *hrpy_report(PyObject *self, PyObject *args, PyObject *kwargs) {
    return hrpy_with_scratch(report, self, args, kwargs);
}
