#include "migrate/stream.h"

#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, LARGEST_COPIED = 1 << 16 };

bool queue_grow(byte_queue *queue, size_t length) {
    if (queue->start && queue->end + length >= queue->capacity) {
        queue->end -= queue->start;
        memmove(queue->data, queue->data + queue->start, queue->end);
        queue->start = 0;
    }
    queue->failed |= !HR_RESERVE(queue->data, queue->capacity, queue->end + length + 1);
    return !queue->failed;
}

static const char *tls_problem(void) {
    unsigned long error = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    return reason ? reason : "the server closed the connection";
}

static bool expect_loaded(const network *net, int status, const char *what, const char *path) {
    return status == 1 || log_failure(net->log, CAUSE_OTHER, "cannot use %s as the %s: %s", path,
                                      what, tls_problem());
}

bool network_open(network *net) {
    const migrate_tls *given = &net->options->tls;
    if (!given->enabled) {
        return true;
    }
    SSL_CTX *tls = net->tls = SSL_CTX_new(TLS_client_method());
    if (!tls) {
        return log_no_memory(net->log);
    }
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF); // replies carry their own lengths
    SSL_CTX_set_verify(tls, given->insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(tls, ""); // or OpenSSL would prompt for one
    const char *authority = given->cacert ? given->cacert : given->cacertdir;
    const char *key = given->key ? given->key : given->cert;
    if (!authority) {
        SSL_CTX_set_default_verify_paths(tls);
    }
    return (!authority ||
            expect_loaded(net, SSL_CTX_load_verify_locations(tls, given->cacert, given->cacertdir),
                          "certificate authority", authority)) &&
           (!given->cert ||
            (expect_loaded(net, SSL_CTX_use_certificate_chain_file(tls, given->cert), "certificate",
                           given->cert) &&
             expect_loaded(net, SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM),
                           "certificate's unencrypted key", key)));
}

void network_close(network *net) {
    SSL_CTX_free(net->tls);
}

static bool lose(stream *conn, migrate_cause cause, const char *reason) {
    conn->is_broken = true;
    // A server that wants TLS, or a client certificate, just hangs up.
    return log_failure(conn->net->log, conn->has_answered ? cause : CAUSE_PROTOCOL,
                       "%s: lost the %s: %s", conn->address, conn->purpose, reason);
}

static bool wait_for(stream *conn, short events, double seconds) {
    int count = poll_for(conn->descriptor, events, seconds);
    char reason[64];
    if (count == 0) {
        snprintf(reason, sizeof reason, "no answer within the timeout of %g s", seconds);
        conn->has_answered |= !conn->tls;
        return lose(conn, CAUSE_TIMEOUT, reason);
    }
    return count > 0 || errno == EINTR || lose(conn, CAUSE_UNREACHABLE, strerror(errno));
}

// What one attempt to read or write came to.
typedef struct {
    size_t moved;
    short awaited;       // the event to wait for, if it would have blocked
    const char *problem; // NULL unless it failed
} io_result;

static io_result interpret(const stream *conn, ssize_t result, short direction) {
    if (result > 0) {
        return (io_result){.moved = (size_t)result};
    }
    int error = conn->tls ? SSL_get_error(conn->tls, (int)result) : SSL_ERROR_SYSCALL;
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        return (io_result){.awaited = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT};
    }
    if (error != SSL_ERROR_SYSCALL) {
        return (io_result){.problem = tls_problem()};
    }
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        return (io_result){.awaited = direction};
    }
    return (io_result){.problem = result < 0 ? strerror(errno) : "the server closed it"};
}

static io_result try_writing(stream *conn, const char *data, size_t length) {
    length = HR_MIN(length, INT_MAX); // the limit of SSL_write, and of write on macOS
    if (conn->tls) {
        ERR_clear_error();
        return interpret(conn, SSL_write(conn->tls, data, (int)length), POLLOUT);
    }
    return interpret(conn, write(conn->descriptor, data, length), POLLOUT);
}

static io_result try_reading(stream *conn) {
    byte_queue *in = &conn->in;
    if (conn->out.failed || !queue_grow(in, READ_BYTES)) {
        return (io_result){.problem = "out of memory"};
    }
    if (conn->tls) {
        ERR_clear_error();
    }
    char *room = in->data + in->end;
    io_result io = interpret(conn,
                             conn->tls ? SSL_read(conn->tls, room, READ_BYTES)
                                       : read(conn->descriptor, room, READ_BYTES),
                             POLLIN);
    in->end += io.moved;
    conn->has_answered |= io.moved > 0;
    return io;
}

// Writes what it can of `pending`, and reads what it can. It waits if it can do neither.
static bool pump(stream *conn, byte_queue *pending) {
    if (conn->is_broken) {
        return false;
    }
    io_result sent = {0};
    if (pending->start < pending->end && !conn->out.failed) {
        sent = try_writing(conn, pending->data + pending->start, pending->end - pending->start);
        pending->start += sent.moved;
    }
    // Also after a failed write, since the server may have said why it hung up.
    io_result received = try_reading(conn);
    if (sent.moved || received.moved) {
        return true;
    }
    if (received.problem || sent.problem) {
        return lose(conn, CAUSE_UNREACHABLE, received.problem ? received.problem : sent.problem);
    }
    return wait_for(conn, (short)(sent.awaited | received.awaited), conn->net->options->timeout);
}

bool stream_receive(stream *conn) {
    size_t had = conn->in.end - conn->in.start;
    while (pump(conn, &conn->out)) {
        if (conn->out.start == conn->out.end) {
            conn->out.start = conn->out.end = 0;
        }
        if (conn->in.end - conn->in.start > had) {
            return true;
        }
    }
    conn->out.start = conn->out.end = 0;
    return false;
}

bool stream_receive_ready(stream *conn) {
    const char *problem = conn->is_broken ? NULL : try_reading(conn).problem;
    return problem ? lose(conn, CAUSE_UNREACHABLE, problem) : !conn->is_broken;
}

static void drain(stream *conn, byte_queue *pending) {
    while (pending->start < pending->end && pump(conn, pending)) {
    }
    pending->start = pending->end = 0;
}

void stream_flush(stream *conn) {
    drain(conn, &conn->out);
}

void stream_send(stream *conn, const void *data, size_t length) {
    if (length <= LARGEST_COPIED) {
        queue_add(&conn->out, data, length);
    } else {
        stream_flush(conn);
        drain(conn, &(byte_queue){.data = (char *)data, .end = length});
    }
}

static bool start_tls(stream *conn, const char *host) {
    const migrate_options *options = conn->net->options;
    const char *name = options->tls.sni ? options->tls.sni : host;
    conn->tls = SSL_new(conn->net->tls);
    bool ok = conn->tls && SSL_set_fd(conn->tls, conn->descriptor);
    // An IP address is checked against the certificate, but is no name to send.
    if (ok && !X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(conn->tls), name)) {
        ok = SSL_set1_host(conn->tls, name) && SSL_set_tlsext_host_name(conn->tls, name);
    }
    io_result io = {.problem = ok ? NULL : tls_problem()};
    while (!io.problem && !io.moved) {
        ERR_clear_error();
        io = interpret(conn, SSL_connect(conn->tls), POLLIN);
        if (io.awaited && !wait_for(conn, io.awaited, options->connect_timeout)) {
            return false;
        }
    }
    long verdict = ok && !options->tls.insecure ? SSL_get_verify_result(conn->tls) : X509_V_OK;
    if (verdict != X509_V_OK) {
        return log_failure(conn->net->log, CAUSE_CERTIFICATE,
                           "%s: its TLS certificate cannot be trusted for %s: %s", conn->address,
                           name, X509_verify_cert_error_string(verdict));
    }
    return !io.problem ||
           log_failure(conn->net->log, CAUSE_PROTOCOL, "%s: the TLS handshake failed: %s",
                       conn->address, io.problem);
}

bool stream_open(stream *conn, const network *net, const char *address, const char *default_port,
                 const char *purpose) {
    char host[HOST_SIZE];
    *conn = (stream){.net = net,
                     .address = address,
                     .purpose = purpose,
                     .descriptor = open_socket(net, address, default_port, host)};
    // Neither server offers TLS on a Unix socket.
    bool ok = conn->descriptor >= 0 && (!net->tls || !host[0] || start_tls(conn, host));
    conn->is_broken = !ok;
    return ok;
}

void stream_close(stream *conn) {
    SSL_free(conn->tls);
    if (conn->net && conn->descriptor >= 0) {
        close(conn->descriptor);
    }
    free(conn->in.data);
    free(conn->out.data);
    *conn = (stream){.is_broken = true};
}
