// What stands in for the GIL on free-threaded builds. With a GIL, all of it compiles to nothing.
//
// Code under one of these locks calls nothing of Python's but Py_INCREF. So Python never stops a
// thread that has one: not to collect garbage, not for a fork, and not at exit.
#ifndef HRPY_THREADS_H
#define HRPY_THREADS_H

#include <pthread.h>

#ifdef Py_GIL_DISABLED
#define HRPY_ATOMIC _Atomic
#define HRPY_PER_THREAD _Thread_local
enum { HRPY_HAS_GIL = 0 };
#else
#define HRPY_ATOMIC
#define HRPY_PER_THREAD
enum { HRPY_HAS_GIL = 1 };
#endif

static inline void hrpy_lock(pthread_mutex_t *lock) {
    if (!HRPY_HAS_GIL) {
        pthread_mutex_lock(lock);
    }
}

static inline void hrpy_unlock(pthread_mutex_t *lock) {
    if (!HRPY_HAS_GIL) {
        pthread_mutex_unlock(lock);
    }
}

// Otherwise importing the module would turn the GIL on.
static inline PyObject *hrpy_new_module(PyModuleDef *definition) {
    PyObject *module = PyModule_Create(definition);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) {
        Py_CLEAR(module);
    }
#endif
    return module;
}

#endif
