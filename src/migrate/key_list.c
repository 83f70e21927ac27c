#include "migrate/key_list.h"

#include "base/memory.h"
#include "base/xxh.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

// A chunk is a run of these, each followed by its name.
typedef struct {
    uint64_t size, length;
} record;

// No chunk can fill the index by more than half.
enum { CHUNK_BYTES = 1 << 19, INDEX_ENTRIES = 2 * CHUNK_BYTES / sizeof(record) };

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail_file(run_log *log) {
    return log_failure(log, CAUSE_OTHER,
                       "cannot keep key names in %s: %s; set TMPDIR to a folder with room",
                       temporary_folder(), strerror(errno));
}

static FILE *open_temporary_file(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/hashring-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    return descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+b") : NULL;
}

static bool spill(key_list *list) {
    list->file = list->file ? list->file : open_temporary_file();
    if (!list->file || fseek(list->file, 0, SEEK_END) != 0 ||
        fwrite(&list->used, sizeof list->used, 1, list->file) != 1 ||
        fwrite(list->chunk, list->used, 1, list->file) != 1 || fflush(list->file) != 0) {
        return false;
    }
    list->chunks_in_file++;
    list->used = 0;
    memset(list->index, 0, INDEX_ENTRIES * sizeof *list->index);
    return true;
}

static hashring_key read_record(const char *at, uint64_t *size) {
    record header;
    memcpy(&header, at, sizeof header);
    *size = header.size;
    return (hashring_key){at + sizeof header, (size_t)header.length};
}

// The key's entry in the index, which is 0 if the chunk lacks the key.
static uint32_t *find_entry(const key_list *list, hashring_key key) {
    size_t entry = (size_t)(XXH3_64bits(key.data, key.length) % INDEX_ENTRIES);
    for (; list->index[entry]; entry = (entry + 1) % INDEX_ENTRIES) {
        uint64_t size;
        hashring_key held = read_record(list->chunk + list->index[entry] - 1, &size);
        if (held.length == key.length && memcmp(held.data, key.data, key.length) == 0) {
            break;
        }
    }
    return &list->index[entry];
}

bool list_add(run_log *log, key_list *list, hashring_key key, uint64_t size) {
    record header = {size, key.length};
    size_t needed = sizeof header + key.length;
    if (list->used && list->used + needed > CHUNK_BYTES && !spill(list)) {
        return fail_file(log);
    }
    list->index = list->index ? list->index : HR_NEW(uint32_t, INDEX_ENTRIES);
    if (!list->index || !HR_RESERVE(list->chunk, list->capacity, list->used + needed)) {
        return log_no_memory(log);
    }
    uint32_t *entry = find_entry(list, key);
    if (!*entry) {
        *entry = (uint32_t)list->used + 1;
        memcpy(list->chunk + list->used, &header, sizeof header);
        memcpy(list->chunk + list->used + sizeof header, key.data, key.length);
        list->used += needed;
        list->count++;
    }
    return true;
}

static bool visit_chunk(const char *chunk, size_t used, key_visitor *visit, void *context) {
    key_batch batch = EMPTY_BATCH;
    for (size_t offset = 0; offset < used;) {
        for (batch.count = 0; offset < used && batch.count < BATCH_KEYS;) {
            uint64_t size;
            hashring_key key = read_record(chunk + offset, &size);
            batch_add(&batch, key, size);
            offset += sizeof(record) + key.length;
        }
        if (!visit(context, batch)) {
            return false;
        }
    }
    return true;
}

static bool visit_file(run_log *log, const key_list *list, key_visitor *visit, void *context) {
    char *chunk = malloc(list->capacity);
    if (!chunk) {
        return log_no_memory(log);
    }
    bool ok = fseek(list->file, 0, SEEK_SET) == 0 || fail_file(log);
    for (size_t i = 0; ok && i < list->chunks_in_file; i++) {
        size_t used;
        bool read = fread(&used, sizeof used, 1, list->file) == 1 && used <= list->capacity &&
                    fread(chunk, used, 1, list->file) == 1;
        ok = read ? visit_chunk(chunk, used, visit, context) : fail_file(log);
    }
    free(chunk);
    return ok;
}

bool list_walk(run_log *log, const key_list *list, key_visitor *visit, void *context) {
    return (!list->file || visit_file(log, list, visit, context)) &&
           visit_chunk(list->chunk, list->used, visit, context);
}

void list_clear(key_list *list) {
    if (list->file) {
        fclose(list->file);
    }
    free(list->chunk);
    free(list->index);
    *list = (key_list){0};
}
