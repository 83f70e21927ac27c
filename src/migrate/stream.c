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

static bool lose(stream *line, migrate_cause cause, const char *reason) {
    line->is_broken = true;
    // A server that wants TLS, or a client certificate, just hangs up.
    return log_failure(line->net->log, line->has_answered ? cause : CAUSE_PROTOCOL,
                       "%s: lost the %s: %s", line->address, line->purpose, reason);
}

static bool wait_for(stream *line, short events, double seconds) {
    int count = poll_for(line->descriptor, events, seconds);
    char reason[64];
    if (count == 0) {
        snprintf(reason, sizeof reason, "no answer within the timeout of %g s", seconds);
        line->has_answered |= !line->tls;
        return lose(line, CAUSE_TIMEOUT, reason);
    }
    return count > 0 || errno == EINTR || lose(line, CAUSE_UNREACHABLE, strerror(errno));
}

// What one attempt to read or write came to.
typedef struct {
    size_t moved;
    short awaited;       // the event to wait for, if it would have blocked
    const char *problem; // NULL unless it failed
} progress;

static progress judge(const stream *line, ssize_t result, short direction) {
    if (result > 0) {
        return (progress){.moved = (size_t)result};
    }
    int error = line->tls ? SSL_get_error(line->tls, (int)result) : SSL_ERROR_SYSCALL;
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        return (progress){.awaited = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT};
    }
    if (error != SSL_ERROR_SYSCALL) {
        return (progress){.problem = tls_problem()};
    }
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        return (progress){.awaited = direction};
    }
    return (progress){.problem = result < 0 ? strerror(errno) : "the server closed it"};
}

static progress try_writing(stream *line, const char *data, size_t length) {
    length = HR_MIN(length, INT_MAX); // the limit of SSL_write, and of write on macOS
    if (line->tls) {
        ERR_clear_error();
        return judge(line, SSL_write(line->tls, data, (int)length), POLLOUT);
    }
    return judge(line, write(line->descriptor, data, length), POLLOUT);
}

static progress try_reading(stream *line) {
    byte_queue *in = &line->in;
    if (line->out.failed || !queue_grow(in, READ_BYTES)) {
        return (progress){.problem = "out of memory"};
    }
    if (line->tls) {
        ERR_clear_error();
    }
    char *room = in->data + in->end;
    progress made = judge(line,
                          line->tls ? SSL_read(line->tls, room, READ_BYTES)
                                    : read(line->descriptor, room, READ_BYTES),
                          POLLIN);
    in->end += made.moved;
    line->has_answered |= made.moved > 0;
    return made;
}

// Writes what it can of `pending`, and reads what it can. It waits if it can do neither.
static bool pump(stream *line, byte_queue *pending) {
    if (line->is_broken) {
        return false;
    }
    progress sent = {0};
    if (pending->start < pending->end && !line->out.failed) {
        sent = try_writing(line, pending->data + pending->start, pending->end - pending->start);
        pending->start += sent.moved;
    }
    // Also after a failed write, since the server may have said why it hung up.
    progress received = try_reading(line);
    if (sent.moved || received.moved) {
        return true;
    }
    if (received.problem || sent.problem) {
        return lose(line, CAUSE_UNREACHABLE, received.problem ? received.problem : sent.problem);
    }
    return wait_for(line, (short)(sent.awaited | received.awaited), line->net->options->timeout);
}

bool stream_receive(stream *line) {
    size_t had = line->in.end - line->in.start;
    while (pump(line, &line->out)) {
        if (line->out.start == line->out.end) {
            line->out.start = line->out.end = 0;
        }
        if (line->in.end - line->in.start > had) {
            return true;
        }
    }
    line->out.start = line->out.end = 0;
    return false;
}

bool stream_receive_ready(stream *line) {
    const char *problem = line->is_broken ? NULL : try_reading(line).problem;
    return problem ? lose(line, CAUSE_UNREACHABLE, problem) : !line->is_broken;
}

static void drain(stream *line, byte_queue *pending) {
    while (pending->start < pending->end && pump(line, pending)) {
    }
    pending->start = pending->end = 0;
}

void stream_flush(stream *line) {
    drain(line, &line->out);
}

void stream_send(stream *line, const void *data, size_t length) {
    if (length <= LARGEST_COPIED) {
        queue_add(&line->out, data, length);
    } else {
        stream_flush(line);
        drain(line, &(byte_queue){.data = (char *)data, .end = length});
    }
}

static bool start_tls(stream *line, const char *host) {
    const migrate_options *options = line->net->options;
    const char *name = options->tls.sni ? options->tls.sni : host;
    line->tls = SSL_new(line->net->tls);
    bool ok = line->tls && SSL_set_fd(line->tls, line->descriptor);
    // An IP address is checked against the certificate, but is no name to send.
    if (ok && !X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(line->tls), name)) {
        ok = SSL_set1_host(line->tls, name) && SSL_set_tlsext_host_name(line->tls, name);
    }
    progress made = {.problem = ok ? NULL : tls_problem()};
    while (!made.problem && !made.moved) {
        ERR_clear_error();
        made = judge(line, SSL_connect(line->tls), POLLIN);
        if (made.awaited && !wait_for(line, made.awaited, options->connect_timeout)) {
            return false;
        }
    }
    long verdict = ok && !options->tls.insecure ? SSL_get_verify_result(line->tls) : X509_V_OK;
    if (verdict != X509_V_OK) {
        return log_failure(line->net->log, CAUSE_CERTIFICATE,
                           "%s: its TLS certificate cannot be trusted for %s: %s", line->address,
                           name, X509_verify_cert_error_string(verdict));
    }
    return !made.problem ||
           log_failure(line->net->log, CAUSE_PROTOCOL, "%s: the TLS handshake failed: %s",
                       line->address, made.problem);
}

bool stream_open(stream *line, const network *net, const char *address, const char *default_port,
                 const char *purpose) {
    char host[HOST_SIZE];
    *line = (stream){.net = net,
                     .address = address,
                     .purpose = purpose,
                     .descriptor = open_socket(net, address, default_port, host)};
    // Neither server offers TLS on a Unix socket.
    bool ok = line->descriptor >= 0 && (!net->tls || !host[0] || start_tls(line, host));
    line->is_broken = !ok;
    return ok;
}

void stream_close(stream *line) {
    SSL_free(line->tls);
    if (line->net && line->descriptor >= 0) {
        close(line->descriptor);
    }
    free(line->in.data);
    free(line->out.data);
    *line = (stream){.is_broken = true};
}
