#include "migration.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

// A chunk is a run of these, each followed by its name.
typedef struct {
    uint64_t size, length;
} record;

// No chunk can fill the index by more than half.
enum { CHUNK_BYTES = 1 << 19, INDEX_SLOTS = 2 * CHUNK_BYTES / sizeof(record) };

uint64_t digest_of(const void *data, size_t length) {
    uint64_t digest = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++) {
        digest = (digest ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    }
    return digest;
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail_file(migration *run) {
    return fail(run, "cannot keep key names in %s: %s; set TMPDIR to a folder with room",
                temporary_folder(), strerror(errno));
}

static FILE *open_temporary_file(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/hashring-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    return descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+b") : NULL;
}

static bool spill(keyset *set) {
    set->file = set->file ? set->file : open_temporary_file();
    if (!set->file || fseek(set->file, 0, SEEK_END) != 0 ||
        fwrite(&set->used, sizeof set->used, 1, set->file) != 1 ||
        fwrite(set->chunk, set->used, 1, set->file) != 1 || fflush(set->file) != 0) {
        return false;
    }
    set->chunks_in_file++;
    set->used = 0;
    memset(set->index, 0, INDEX_SLOTS * sizeof *set->index);
    return true;
}

static hashring_key read_record(const char *at, uint64_t *size) {
    record header;
    memcpy(&header, at, sizeof header);
    *size = header.size;
    return (hashring_key){at + sizeof header, (size_t)header.length};
}

// The key's slot in the index, which is 0 if the chunk lacks the key.
static uint32_t *find_slot(const keyset *set, hashring_key key) {
    size_t slot = (size_t)(digest_of(key.data, key.length) % INDEX_SLOTS);
    for (; set->index[slot]; slot = (slot + 1) % INDEX_SLOTS) {
        uint64_t size;
        hashring_key held = read_record(set->chunk + set->index[slot] - 1, &size);
        if (held.length == key.length && memcmp(held.data, key.data, key.length) == 0) {
            break;
        }
    }
    return &set->index[slot];
}

bool keyset_add(migration *run, keyset *set, hashring_key key, uint64_t size) {
    record header = {size, key.length};
    size_t needed = sizeof header + key.length;
    if (set->used && set->used + needed > CHUNK_BYTES && !spill(set)) {
        return fail_file(run);
    }
    if (!set->index) {
        set->index = cli_allocate(INDEX_SLOTS, sizeof *set->index);
    }
    if (needed > set->capacity) {
        set->capacity = needed > CHUNK_BYTES ? needed : CHUNK_BYTES;
        set->chunk = cli_resize(set->chunk, set->capacity, 1);
    }
    uint32_t *slot = find_slot(set, key);
    if (!*slot) {
        *slot = (uint32_t)set->used + 1;
        memcpy(set->chunk + set->used, &header, sizeof header);
        memcpy(set->chunk + set->used + sizeof header, key.data, key.length);
        set->used += needed;
        set->count++;
    }
    return true;
}

static bool visit_chunk(const char *chunk, size_t used, key_visitor *visit, void *context) {
    hashring_key keys[BATCH_KEYS];
    uint64_t sizes[BATCH_KEYS];
    key_batch batch = {keys, sizes, 0};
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

bool keyset_each(migration *run, const keyset *set, key_visitor *visit, void *context) {
    char *chunk = set->file ? cli_allocate(set->capacity, 1) : NULL;
    bool ok = !set->file || fseek(set->file, 0, SEEK_SET) == 0 || fail_file(run);
    for (size_t i = 0; ok && set->file && i < set->chunks_in_file; i++) {
        size_t used;
        bool read = fread(&used, sizeof used, 1, set->file) == 1 && used <= set->capacity &&
                    fread(chunk, used, 1, set->file) == 1;
        ok = read ? visit_chunk(chunk, used, visit, context) : fail_file(run);
    }
    free(chunk);
    return ok && visit_chunk(set->chunk, set->used, visit, context);
}

void keyset_clear(keyset *set) {
    if (set->file) {
        fclose(set->file);
    }
    free(set->chunk);
    free(set->index);
    *set = (keyset){0};
}
