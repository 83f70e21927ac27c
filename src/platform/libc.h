// What glibc and musl declare in the standard headers, and macOS or FreeBSD keep elsewhere or lack.
// Not for the core, which also builds without POSIX.
#ifndef HR_LIBC_H
#define HR_LIBC_H

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#if defined(__APPLE__) || defined(__FreeBSD__)
#include <sys/random.h> // getentropy
#include <xlocale.h>    // strtod_l
extern char **environ;
#endif

#ifdef __APPLE__
#define fputs_unlocked fputs
#define fwrite_unlocked fwrite
#define HR_UTF8_CTYPE "UTF-8"
#define HR_CURL_LIBRARY "libcurl.4.dylib"
#else
#define HR_UTF8_CTYPE "C.UTF-8"
#define HR_CURL_LIBRARY "libcurl.so.4"
#endif

// For the Python wheels, which run on glibc 2.17.
#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 25
static inline int getentropy(void *bytes, size_t length) {
    int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    ssize_t count = source < 0 ? -1 : read(source, bytes, length);
    if (source >= 0) {
        close(source);
    }
    return count == (ssize_t)length ? 0 : -1;
}
#endif

// A stream socket that child processes do not inherit, or -1.
static inline int hr_stream_socket(int family) {
#ifdef SOCK_CLOEXEC
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
#else
    int descriptor = socket(family, SOCK_STREAM, 0);
    if (descriptor >= 0) {
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    }
    return descriptor;
#endif
}

#endif
