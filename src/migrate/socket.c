// Connecting to an address. hiredis 0.14 could, but would leak its sockets to the start command.
#include "migrate/stream.h"
#include "platform/libc.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/time.h>
#include <sys/un.h>

int poll_for(int descriptor, short events, double seconds) {
    return poll(&(struct pollfd){descriptor, events, 0}, 1,
                (int)fmin(ceil(seconds * 1000), INT_MAX));
}

// Returns 0, or why the connection failed.
static int await_connection(int descriptor, double seconds) {
    int count = poll_for(descriptor, POLLOUT, seconds);
    int error = ETIMEDOUT;
    socklen_t size = sizeof error;
    if (count < 0 || (count && getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size) != 0)) {
        return errno;
    }
    return error;
}

// -1 leaves the cause in errno.
static int connect_within(double seconds, const struct sockaddr *address, socklen_t size) {
    int descriptor = hr_stream_socket(address->sa_family);
    if (descriptor < 0) {
        return -1;
    }
    // Only Linux applies a send timeout to connect, so TCP is polled instead. A Unix socket cannot
    // be, but then only Linux waits when its backlog is full.
    if (address->sa_family == AF_UNIX) {
        struct timeval limit = {(time_t)seconds, (suseconds_t)(fmod(seconds, 1) * 1e6)};
        setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    } else {
        fcntl(descriptor, F_SETFL, O_NONBLOCK);
    }
    int error = connect(descriptor, address, size) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
        error = await_connection(descriptor, seconds);
    }
    if (error) {
        close(descriptor);
        errno = error;
        return -1;
    }
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return descriptor;
}

static int connect_path(double seconds, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    length -= length > 0 && path[length - 1] == ':'; // twemproxy names a socket so
    if (length >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, length);
    return connect_within(seconds, (struct sockaddr *)&address, sizeof address);
}

// Splits host, host:port, [host] or [host]:port. As in twemproxy, an IPv6 address without brackets
// ends in its port; spymemcached puts "name/" first.
static void split_host(const char *address, char host[HOST_SIZE], const char **port) {
    const char *slash = strchr(address, '/');
    const char *start = slash ? slash + 1 : address;
    const char *bracket = start[0] == '[' ? strchr(start, ']') : NULL;
    const char *colon = strrchr(bracket ? bracket : start, ':');
    const char *end = bracket ? bracket : colon ? colon : start + strlen(start);
    start += bracket != NULL;
    snprintf(host, HOST_SIZE, "%.*s", (int)(end - start), start);
    *port = colon ? colon + 1 : *port;
}

static int connect_host(const network *net, const char *address, const char *port,
                        char host[HOST_SIZE]) {
    split_host(address, host, &port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    // getaddrinfo would take a larger port modulo 65536.
    int status = strtoul(port, NULL, 10) > UINT16_MAX ? EAI_SERVICE
                                                      : getaddrinfo(host, port, &hints, &found);
    if (status != 0) {
        log_failure(net->log, CAUSE_OTHER,
                    "%s: cannot resolve it: %s; a node needs host:port as its name or its address",
                    address, gai_strerror(status));
        return -1;
    }
    int descriptor = -1;
    for (struct addrinfo *each = found; each && descriptor < 0; each = each->ai_next) {
        descriptor = connect_within(net->options->connect_timeout, each->ai_addr, each->ai_addrlen);
    }
    int error = errno;
    freeaddrinfo(found);
    errno = error;
    return descriptor;
}

int open_socket(const network *net, const char *address, const char *default_port,
                char host[HOST_SIZE]) {
    const char *path = strncmp(address, "unix:", 5) == 0 ? address + 5 : address;
    // "/host:port" is Java's way to print an address that has no name.
    const char *colon = strrchr(path, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    bool is_path = strchr(path, '/') && (!has_port || strchr(path, '/') != strrchr(path, '/'));
    host[0] = '\0';
    int descriptor = is_path ? connect_path(net->options->connect_timeout, path)
                             : connect_host(net, address, default_port, host);
    if (descriptor < 0) {
        log_failure(net->log, CAUSE_UNREACHABLE, "%s: cannot connect: %s", address,
                    strerror(errno));
    }
    return descriptor;
}
