// Listing a Redis server's keys. hiredis parses each page straight into one buffer, because the
// two allocations that it would make for every name were a quarter of the command's work.
#include "redis.h"

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

typedef struct {
    redisReply stand_in; // for every object; hiredis 1.x looks at its type
    byte_queue text;     // the cursor and then the names, each after its length
    bool is_error;
} page;

static void *take_string(const redisReadTask *task, char *data, size_t length) {
    page *into = task->privdata;
    into->is_error |= !task->parent;
    queue_add(&into->text, &length, sizeof length);
    queue_add(&into->text, data, length);
    return &into->stand_in;
}

static void *take_nil(const redisReadTask *task) {
    return &((page *)task->privdata)->stand_in;
}

static void *take_array(const redisReadTask *task, element_count count) {
    (void)count;
    return take_nil(task);
}

static void *take_integer(const redisReadTask *task, long long number) {
    (void)number;
    return take_nil(task);
}

static void keep(void *object) {
    (void)object;
}

static bool read_page(server *at, const char *cursor, page *into) {
    redisReplyObjectFunctions collect = {.createString = take_string,
                                         .createArray = take_array,
                                         .createInteger = take_integer,
                                         .createNil = take_nil,
                                         .freeObject = keep};
    take_turn(at);
    redisReader *reader = main_of(at)->context->reader;
    redisReplyObjectFunctions *usual = reader->fn;
    reader->fn = &collect;
    reader->privdata = into;
    bool ok = redis_try(main_of(at), "SCAN %s COUNT 1000", cursor) != NULL;
    reader->reply = NULL; // half a page, if the connection was lost, is not hiredis's to free
    reader->fn = usual;
    return end_turn(at, ok);
}

static hashring_key next_string(byte_queue *text) {
    size_t length;
    memcpy(&length, text->data + text->start, sizeof length);
    text->start += sizeof length + length;
    return (hashring_key){text->data + text->start - length, length};
}

static bool visit_page(server *at, page *read, char *cursor, size_t size, key_visitor *visit,
                       void *context) {
    byte_queue *text = &read->text;
    if (text->start == text->end) {
        return fail_at(at, "unexpected reply to SCAN");
    }
    hashring_key first = next_string(text);
    snprintf(cursor, size, "%.*s", (int)first.length, (const char *)first.data);
    bool ok = !read->is_error || redis_reject(main_of(at), "SCAN", cursor);
    hashring_key keys[BATCH_KEYS];
    uint64_t sizes[BATCH_KEYS];
    while (ok && text->start < text->end) {
        key_batch batch = {keys, sizes, 0};
        while (text->start < text->end && batch.count < BATCH_KEYS) {
            batch_add(&batch, next_string(text), 0);
        }
        ok = visit(context, batch);
    }
    return ok;
}

bool redis_scan(server *at, key_visitor *visit, void *context) {
    char cursor[256] = "0";
    page read = {.stand_in.type = REDIS_REPLY_ARRAY};
    bool ok;
    do {
        ok = read_page(at, cursor, &read) &&
             visit_page(at, &read, cursor, sizeof cursor, visit, context);
    } while (ok && strcmp(cursor, "0") != 0);
    free(read.text.data);
    return ok;
}
