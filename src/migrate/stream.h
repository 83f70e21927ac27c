// A buffered connection to a server, over TCP, TLS or a Unix socket. It reads while it writes,
// because a server may stop reading a pipeline while its replies go unread.
#ifndef MIGRATE_STREAM_H
#define MIGRATE_STREAM_H

#include "migrate/log.h"

// Bytes that are added at one end and taken from the other. Zeroed, it is empty.
typedef struct {
    char *data;
    size_t start, end, capacity;
    bool failed; // for lack of memory; it stays set
} byte_queue;

// Makes room for `length` more bytes at `end`. It may move the bytes that are waiting.
bool queue_grow(byte_queue *queue, size_t length);

static inline void queue_add(byte_queue *queue, const void *data, size_t length) {
    if (queue->end + length < queue->capacity || queue_grow(queue, length)) {
        memcpy(queue->data + queue->end, data, length);
        queue->end += length;
    }
}

// What all of a run's streams share.
typedef struct {
    run_log *log;
    const migrate_options *options;
    struct ssl_ctx_st *tls;
} network;

// Loads the certificates, if the options ask for TLS.
bool network_open(network *net);
void network_close(network *net);

typedef struct {
    const network *net;
    const char *address, *purpose; // for messages
    int descriptor;
    struct ssl_st *tls;
    byte_queue in, out;
    bool is_broken; // for good, since replies would be out of step
    bool has_answered;
} stream;

// Close it even after a failure. A call that returns false has logged why.
bool stream_open(stream *conn, const network *net, const char *address, const char *default_port,
                 const char *purpose);
void stream_close(stream *conn);
// Sends from `out` until something more has come into `in`.
bool stream_receive(stream *conn);
// Takes in what has come, without waiting.
bool stream_receive_ready(stream *conn);
// Sends all of `out`.
void stream_flush(stream *conn);
// Like adding to `out`, but a large piece is sent at once instead of being copied.
void stream_send(stream *conn, const void *data, size_t length);

// ---- socket.c

// Like poll, on one descriptor.
int poll_for(int descriptor, short events, double seconds);

// A non-blocking socket or -1, and the host's name, which is "" for a Unix socket.
enum { HOST_SIZE = 1025 };
int open_socket(const network *net, const char *address, const char *default_port,
                char host[HOST_SIZE]);

#endif
