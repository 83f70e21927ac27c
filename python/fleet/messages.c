// The fleet's errors as exceptions, and its warnings as log records.
#include "fleet.h"

PyObject *hrpy_conflict_error;

static PyObject *exception_for(const hashring_error *error) {
    switch (error->status) {
    case HASHRING_IO:
        return PyExc_ConnectionError;
    case HASHRING_NOT_FOUND:
        return PyExc_FileNotFoundError;
    case HASHRING_STALE:
    case HASHRING_EXISTS:
        return hrpy_conflict_error;
    case HASHRING_LIMIT:
        return strstr(error->message, "acknowledged") ? PyExc_TimeoutError : NULL;
    case HASHRING_UNSUPPORTED:
        return strstr(error->message, "libcurl") ? PyExc_ImportError : NULL;
    default:
        return NULL;
    }
}

PyObject *hrpy_raise_for_pool(const hashring_error *error) {
    PyObject *exception = exception_for(error);
    return exception ? PyErr_Format(exception, "%s", error->message) : hrpy_raise(error);
}

static bool give_to_logger(const char *message) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *logger = hrpy_call_module("logging", "getLogger", "(s)", "hashring");
    PyObject *result = logger ? PyObject_CallMethod(logger, "warning", "s", message) : NULL;
    bool is_logged = result;
    if (!is_logged && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_SetInterrupt();
    }
    Py_XDECREF(result);
    Py_XDECREF(logger);
    PyErr_Restore(type, value, traceback);
    return is_logged;
}

void hrpy_log(const char *message) {
    if (!Py_IsInitialized() || !give_to_logger(message)) {
        fprintf(stderr, "hashring: %s\n", message);
    }
}

struct hrpy_warning {
    hrpy_warning *next;
    char message[];
};

// With no lock, since a fork could leave one taken.
void hrpy_queue_warning(void *context, const char *message) {
    hrpy_warnings *queue = context;
    size_t size = strlen(message) + 1;
    hrpy_warning *warning = malloc(sizeof *warning + size);
    if (warning) {
        memcpy(warning->message, message, size);
        warning->next = atomic_load(queue);
        while (!atomic_compare_exchange_weak(queue, &warning->next, warning)) {
        }
    }
}

void hrpy_log_warnings(hrpy_warnings *queue) {
    hrpy_warning *oldest = NULL;
    for (hrpy_warning *each = atomic_exchange(queue, NULL), *next; each; each = next) {
        next = each->next;
        each->next = oldest;
        oldest = each;
    }
    for (hrpy_warning *next; oldest; oldest = next) {
        next = oldest->next;
        hrpy_log(oldest->message);
        free(oldest);
    }
}
