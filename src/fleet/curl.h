// libcurl, loaded when it is first needed. It brings some thirty other libraries, which would
// otherwise more than double the time of every short command.
#ifndef HR_CURL_H
#define HR_CURL_H

#include "base/error.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <pthread.h>

// clang-format off
#define HR_CURL_FUNCTIONS(X) \
    X(global_init) X(easy_init) X(easy_cleanup) X(easy_strerror) X(slist_append) X(slist_free_all) \
    X(easy_setopt) X(easy_getinfo) X(multi_init) X(multi_cleanup) X(multi_add_handle) \
    X(multi_remove_handle) X(multi_perform) X(multi_poll) X(multi_wakeup) X(multi_info_read)
// clang-format on

#define HR_CURL_POINTER(name) __typeof__(curl_##name) *(name);
extern struct hr_curl { HR_CURL_FUNCTIONS(HR_CURL_POINTER) } hr_curl;

hashring_status hr_load_curl(hashring_error *error);

// Held during each call into libcurl that does not block, and across a fork, so that a child never
// inherits a lock of the TLS library from a thread that it does not have.
extern pthread_mutex_t hr_fork_lock;
// Held while a forked child starts following, and across a fork. It is taken before the other.
extern pthread_mutex_t hr_restart_lock;
// How many forks lie between the process that loaded libcurl and this one.
extern unsigned hr_forks;

#endif
