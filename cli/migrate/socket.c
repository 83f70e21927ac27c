// Connecting to an address. hiredis 0.14 could, but would leak its sockets to the start command.
#include "protocol.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void set_timeouts(int descriptor, double seconds) {
    struct timeval limit = {(time_t)seconds, (suseconds_t)(fmod(seconds, 1) * 1e6)};
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

// -1 leaves the cause in errno.
static int connect_within(const settings *given, const struct sockaddr *address, socklen_t size) {
    int descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return -1;
    }
    set_timeouts(descriptor, given->connect_timeout);
    if (connect(descriptor, address, size) != 0) {
        int error = errno == EINPROGRESS ? ETIMEDOUT : errno;
        close(descriptor);
        errno = error;
        return -1;
    }
    set_timeouts(descriptor, given->timeout);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return descriptor;
}

static int connect_path(const settings *given, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    length -= length > 0 && path[length - 1] == ':'; // twemproxy names a socket so
    if (length >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, length);
    return connect_within(given, (struct sockaddr *)&address, sizeof address);
}

// Splits host, host:port, [host] or [host]:port in place. As in twemproxy, an IPv6 address without
// brackets ends in its port; spymemcached puts "name/" first.
static const char *split_host(char *text, const char **port) {
    char *slash = strchr(text, '/');
    char *host = slash ? slash + 1 : text;
    char *bracket = host[0] == '[' ? strchr(host, ']') : NULL;
    char *colon = strrchr(bracket ? bracket : host, ':');
    if (colon) {
        *colon = '\0';
        *port = colon + 1;
    }
    if (bracket) {
        *bracket = '\0';
    }
    return bracket ? host + 1 : host;
}

static int connect_host(server *at, const char *port) {
    char text[NI_MAXHOST];
    snprintf(text, sizeof text, "%s", at->address);
    const char *host = split_host(text, &port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    // getaddrinfo would take a larger port modulo 65536.
    int status = strtoul(port, NULL, 10) > UINT16_MAX ? EAI_SERVICE
                                                      : getaddrinfo(host, port, &hints, &found);
    if (status != 0) {
        fail_at(at, "cannot resolve it: %s; a node needs host:port as its name or its address",
                gai_strerror(status));
        return -1;
    }
    int descriptor = -1;
    for (struct addrinfo *each = found; each && descriptor < 0; each = each->ai_next) {
        descriptor = connect_within(&at->migration->settings, each->ai_addr, each->ai_addrlen);
    }
    int error = errno;
    freeaddrinfo(found);
    errno = error;
    return descriptor;
}

int open_socket(server *at, const char *default_port) {
    const char *address = at->address;
    const char *path = strncmp(address, "unix:", 5) == 0 ? address + 5 : address;
    // "/host:port" is Java's way to print an address that has no name.
    const char *colon = strrchr(path, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    bool is_path = strchr(path, '/') && (!has_port || strchr(path, '/') != strrchr(path, '/'));
    int descriptor =
        is_path ? connect_path(&at->migration->settings, path) : connect_host(at, default_port);
    if (descriptor < 0) {
        fail_at(at, "cannot connect: %s", strerror(errno));
    }
    return descriptor;
}

bool fail_connection(server *at, const char *which, int error) {
    if (error == EAGAIN || error == ETIMEDOUT) {
        return fail_at(at, "no answer on the %s within the --timeout of %g s", which,
                       at->migration->settings.timeout);
    }
    return fail_at(at, "lost the %s: %s%s", which, error ? strerror(error) : "the server closed it",
                   at->connected ? "" : " (there is no TLS yet, should it expect that)");
}
