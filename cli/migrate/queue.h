// Bytes that are added at one end and taken from the other. Zeroed, it is empty; free its `data`.
#ifndef MIGRATE_QUEUE_H
#define MIGRATE_QUEUE_H

#include "cli.h"

typedef struct {
    char *data;
    size_t start, end, capacity;
} byte_queue;

// Where `length` more bytes can go. It may move the bytes that are waiting.
static inline char *queue_room(byte_queue *queue, size_t length) {
    if (queue->data && queue->end + length <= queue->capacity) {
        return queue->data + queue->end;
    }
    if (queue->data && queue->start) {
        queue->end -= queue->start;
        memmove(queue->data, queue->data + queue->start, queue->end);
        queue->start = 0;
    }
    if (!queue->data || queue->end + length > queue->capacity) {
        queue->capacity = queue->end + length + queue->capacity / 2;
        queue->data = cli_resize(queue->data, queue->capacity, 1);
    }
    return queue->data + queue->end;
}

static inline void queue_add(byte_queue *queue, const void *data, size_t length) {
    memcpy(queue_room(queue, length), data, length);
    queue->end += length;
}

#endif
