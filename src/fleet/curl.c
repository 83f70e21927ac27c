#include "fleet/curl.h"

#include "platform/libc.h"

#include <dlfcn.h>

struct hr_curl hr_curl;
pthread_mutex_t hr_fork_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t hr_restart_lock = PTHREAD_MUTEX_INITIALIZER;
unsigned hr_forks;

static bool is_loaded;

static void before_fork(void) {
    pthread_mutex_lock(&hr_restart_lock);
    pthread_mutex_lock(&hr_fork_lock);
}

static void after_fork(void) {
    pthread_mutex_unlock(&hr_fork_lock);
    pthread_mutex_unlock(&hr_restart_lock);
}

static void in_child(void) {
    hr_forks++;
    after_fork();
}

static void load(void) {
    void *library = dlopen(HR_CURL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    is_loaded = library;
#define FIND(name)                                                                                 \
    is_loaded = is_loaded &&                                                                       \
                (hr_curl.name = (__typeof__(hr_curl.name))dlsym(library, "curl_" #name)) != NULL;
    HR_CURL_FUNCTIONS(FIND)
    is_loaded = is_loaded && hr_curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK &&
                pthread_atfork(before_fork, after_fork, in_child) == 0;
}

hashring_status hr_load_curl(hashring_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded ? HASHRING_OK
                     : hr_fail(error, HASHRING_UNSUPPORTED,
                               "etcd is reached through %s, version 7.68 or later, which cannot be "
                               "loaded; on Debian, install libcurl4",
                               HR_CURL_LIBRARY);
}
