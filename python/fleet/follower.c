// A follower's life: from follow, through requests and forks, to close or exit.
#include "fleet.h"

#include "platform/clock.h"

static const double check_every = 0.05; // seconds, for signals and for close

pthread_mutex_t hrpy_fleet_lock = PTHREAD_MUTEX_INITIALIZER;
unsigned hrpy_forks;
static hrpy_follower *followers;
static atomic_uint calls_without_gil; // on a follower, which exit must not free under them

static PyThreadState *release_gil(void) {
    calls_without_gil++;
    return PyEval_SaveThread();
}

// At exit a daemon thread never returns from this.
static void take_gil(PyThreadState *thread) {
    calls_without_gil--;
    PyEval_RestoreThread(thread);
}

// ---- Joining and leaving

bool hrpy_start_following(hrpy_fleet *fleet, const char *url, hashring_follow_options options) {
    hrpy_follower *self = fleet->follower = calloc(1, sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    self->forks = hrpy_forks;
    hrpy_lock(&hrpy_fleet_lock);
    self->next = followers;
    followers = self;
    hrpy_unlock(&hrpy_fleet_lock);
    options.warn = hrpy_queue_warning;
    options.context = &self->warnings;
    hashring_error error;
    PyThreadState *thread = PyEval_SaveThread();
    hashring_fleet *handle = hashring_follow(url, &options, &error);
    PyEval_RestoreThread(thread);
    hrpy_lock(&hrpy_fleet_lock);
    self->handle = handle;
    hrpy_unlock(&hrpy_fleet_lock);
    return handle || hrpy_raise_for_pool(&error);
}

// The readers are left allocated, since routes that the child inherits point to them.
static void forget_parent(hrpy_follower *self) {
    if (self->forks != hrpy_forks) {
        *self = (hrpy_follower){.handle = self->handle,
                                .is_closed = self->is_closed,
                                .forks = hrpy_forks,
                                .next = self->next};
    }
}

// Gives the handle, to be freed.
static hashring_fleet *detach(hrpy_follower *self) {
    for (hrpy_reader *next; self->readers; self->readers = next) {
        next = self->readers->next;
        hashring_fleet_reader_free(self->readers->handle);
        free(self->readers);
    }
    hashring_fleet *handle = self->handle;
    self->handle = NULL;
    return handle;
}

void hrpy_close(hrpy_fleet *fleet) {
    hrpy_follower *self = fleet->follower;
    hrpy_lock(&hrpy_fleet_lock);
    forget_parent(self);
    self->is_closed = true;
    hashring_fleet *handle = self->busy_count ? NULL : detach(self);
    hrpy_unlock(&hrpy_fleet_lock);
    if (handle) {
        PyThreadState *thread = release_gil();
        hashring_fleet_free(handle);
        take_gil(thread);
    }
    hrpy_log_warnings(&self->warnings);
}

void hrpy_free_follower(hrpy_fleet *fleet) {
    hrpy_close(fleet);
    hrpy_lock(&hrpy_fleet_lock);
    hrpy_follower **link = &followers;
    while (*link != fleet->follower) {
        link = &(*link)->next;
    }
    *link = fleet->follower->next;
    hrpy_unlock(&hrpy_fleet_lock);
    free(fleet->follower);
}

// ---- Fork and exit

static void count_fork(void) {
    hrpy_forks++;
    calls_without_gil = 0;
}

// 0 until exit. atexit also drops its functions when it is merely cleared.
static HRPY_ATOMIC unsigned long exiting_thread;

static PyObject *note_exit(PyObject *Py_UNUSED(capsule), PyObject *Py_UNUSED(none)) {
    exiting_thread = PyThread_get_thread_ident();
    return Py_NewRef(Py_None);
}

// Runs when atexit drops note_exit. That is after all its functions, which may make requests, and
// before Python removes its signal handlers, when a second SIGTERM would leave the record behind.
static void leave_if_idle(PyObject *Py_UNUSED(capsule)) {
    hrpy_lock(&hrpy_fleet_lock);
    for (hrpy_follower *each = followers; each && exiting_thread; each = each->next) {
        forget_parent(each);
        if (!each->busy_count) {
            each->is_closed = each->is_closed_by_exit = true;
            hashring_fleet_free(detach(each));
        }
    }
    hrpy_unlock(&hrpy_fleet_lock);
}

// By now no Python code can run, so even an open route is no longer in flight.
static void leave_regardless(void) {
    while (calls_without_gil) {
        hr_sleep(0.001);
    }
    for (hrpy_follower *each = followers; each; each = each->next) {
        forget_parent(each);
        hashring_fleet_free(detach(each));
        hrpy_log_warnings(&each->warnings);
    }
}

bool hrpy_watch_forks_and_exit(void) {
    if (pthread_atfork(NULL, NULL, count_fork) != 0 || Py_AtExit(leave_regardless) != 0) {
        return PyErr_Format(PyExc_ImportError, "cannot register a handler for fork or exit");
    }
    static PyMethodDef definition = {"note_exit", note_exit, METH_NOARGS, NULL};
    PyObject *capsule = PyCapsule_New(&followers, NULL, leave_if_idle);
    Py_XDECREF(capsule ? hrpy_call_module("atexit", "register", "(N)",
                                          PyCFunction_New(&definition, capsule))
                       : NULL);
    Py_XDECREF(capsule);
    return !PyErr_Occurred();
}

// ---- Requests

static bool add_reader(hrpy_follower *self, hashring_error *error) {
    error->status = HASHRING_NO_MEMORY;
    hrpy_reader *reader = malloc(sizeof *reader);
    hashring_fleet_reader *handle = reader ? hashring_fleet_reader_new(self->handle, error) : NULL;
    if (!handle) {
        free(reader);
        return false;
    }
    *reader = (hrpy_reader){.handle = handle, .forks = hrpy_forks, .next = self->readers};
    self->readers = self->idle = reader;
    return true;
}

static void raise_closed(bool by_exit) {
    // Without a GIL, a daemon thread runs on for a moment after the exit has closed its fleet.
    if (by_exit && exiting_thread != PyThread_get_thread_ident()) {
        PyErr_SetNone(PyExc_SystemExit); // which ends it quietly
    } else {
        PyErr_SetString(PyExc_ValueError, "the fleet is closed");
    }
}

static hrpy_reader *take_reader(hrpy_fleet *fleet) {
    hrpy_follower *self = fleet->follower;
    hashring_error error;
    hrpy_lock(&hrpy_fleet_lock);
    forget_parent(self);
    bool is_closed = self->is_closed, by_exit = self->is_closed_by_exit;
    hrpy_reader *reader =
        !is_closed && (self->idle || add_reader(self, &error)) ? self->idle : NULL;
    if (reader) {
        self->idle = reader->next_idle;
        self->busy_count++;
        reader->fleet = (hrpy_fleet *)Py_NewRef((PyObject *)fleet);
        reader->users = 1;
    }
    hrpy_unlock(&hrpy_fleet_lock);
    if (atomic_load_explicit(&self->warnings, memory_order_relaxed)) {
        hrpy_log_warnings(&self->warnings);
    }
    if (is_closed) {
        raise_closed(by_exit);
    } else if (!reader) {
        hrpy_raise_for_pool(&error);
    }
    return reader;
}

void hrpy_release_reader(hrpy_reader *reader) {
    hrpy_lock(&hrpy_fleet_lock);
    if (--reader->users || reader->forks != hrpy_forks) {
        hrpy_unlock(&hrpy_fleet_lock);
        return;
    }
    hrpy_fleet *fleet = reader->fleet;
    hrpy_follower *self = fleet->follower;
    hashring_fleet_release(reader->handle);
    reader->thread = 0;
    reader->next_idle = self->idle;
    self->idle = reader;
    bool is_last = --self->busy_count == 0 && self->is_closed;
    hrpy_unlock(&hrpy_fleet_lock);
    if (is_last) {
        hrpy_close(fleet);
    }
    Py_DECREF((PyObject *)fleet);
}

// Leaves the reader holding what it held before.
static bool can_route(hrpy_reader *reader, const hrpy_request *request, double timeout) {
    bool is_routed = hashring_fleet_route_keys(reader->handle, request->keys, request->count,
                                               timeout, request->routes);
    if (is_routed) {
        hashring_fleet_release(reader->handle);
    }
    return is_routed;
}

// A route that this thread opened before the hold keeps it from being acknowledged, so waiting
// would be in vain. For the same reason its state is still safe to use.
static hrpy_reader *join_outer_request(hrpy_follower *self, const hrpy_request *request) {
    unsigned long thread = PyThread_get_thread_ident();
    hrpy_lock(&hrpy_fleet_lock);
    hrpy_reader *outer = self->readers;
    while (outer && !(outer->thread == thread && can_route(outer, request, 0))) {
        outer = outer->next;
    }
    if (outer) {
        outer->users++;
    }
    hrpy_unlock(&hrpy_fleet_lock);
    return outer;
}

// It pins nothing while it waits for the GIL, which another thread may keep for long.
static void wait_for_change(hrpy_reader *reader, const hrpy_request *request, double seconds) {
    PyThreadState *thread = release_gil();
    can_route(reader, request, seconds);
    take_gil(thread);
}

// In this process, as opposed to its parent.
static bool has_routed(hrpy_fleet *fleet) {
    hrpy_lock(&hrpy_fleet_lock);
    const hrpy_state *state = fleet->state;
    bool is_own = state && state->forks == hrpy_forks;
    hrpy_unlock(&hrpy_fleet_lock);
    return is_own;
}

hrpy_reader *hrpy_begin_request(hrpy_fleet *fleet, const hrpy_request *request) {
    double deadline = 0;
    for (hrpy_reader *reader; (reader = take_reader(fleet)) != NULL;) {
        reader->transition = hashring_fleet_route_keys(reader->handle, request->keys,
                                                       request->count, 0, request->routes);
        if (reader->transition) {
            reader->thread = PyThread_get_thread_ident();
            return reader;
        }
        deadline = deadline > 0 ? deadline : hr_now() + request->timeout;
        double left = deadline - hr_now();
        // A caller that does not wait is an event loop, whose other routes are not its own.
        hrpy_reader *outer = left > 0 ? join_outer_request(fleet->follower, request) : NULL;
        if (left > 0 && !outer) {
            wait_for_change(reader, request, fmin(left, check_every));
        }
        hrpy_release_reader(reader);
        if (outer) {
            return outer;
        }
        if (left <= 0) {
            PyErr_SetString(PyExc_TimeoutError,
                            has_routed(fleet)
                                ? "the pool is in a hold, and this request's keys move"
                                : "the pool is in a hold, or this process was forked and "
                                  "has not reached etcd yet");
            break;
        }
        if (PyErr_CheckSignals() < 0) {
            break;
        }
    }
    return NULL;
}
