#include "format/file.h"

#include "base/memory.h"
#include "platform/files.h"

#include <errno.h>
#include <limits.h>

hashring_status hr_fail_io(const char *action, const char *name, hashring_error *error) {
    int cause = errno;
    hashring_status status = cause == ENOMEM ? HASHRING_NO_MEMORY : HASHRING_IO;
    hr_set_error(error, status, (hr_place){0}, "cannot %s %s: %s", action, name, strerror(cause));
    errno = cause;
    return status;
}

hashring_status hr_check_file_size(uint64_t size, const char *name, hashring_error *error) {
    if (size > HASHRING_MAX_FILE_BYTES) {
        return hr_fail(error, HASHRING_LIMIT, "%s: the file is past the limit of 512 MiB", name);
    }
    return HASHRING_OK;
}

hashring_status hr_read_stream(FILE *stream, const char *name, hr_text *text,
                               hashring_error *error) {
    struct stat about;
    size_t capacity = 1 << 16;
    if (fstat(fileno(stream), &about) == 0 && S_ISREG(about.st_mode)) {
        HR_TRY(hr_check_file_size((uint64_t)about.st_size, name, error));
        capacity = (size_t)about.st_size + 1;
    }
    for (;; capacity = HR_MIN(capacity * 2, (size_t)HASHRING_MAX_FILE_BYTES + 1)) {
        char *bytes = realloc(text->bytes, capacity);
        if (!bytes) {
            return hr_no_memory(error);
        }
        text->bytes = bytes;
        text->length += fread(bytes + text->length, 1, capacity - text->length, stream);
        HR_TRY(hr_check_file_size(text->length, name, error));
        if (text->length < capacity) {
            bytes[text->length] = '\0';
            return ferror(stream) ? hr_fail_io("read", name, error) : HASHRING_OK;
        }
    }
}

// Closes the file whatever happens.
static bool write_and_close(int file, const char *string, bool durably) {
    bool written = true;
    for (size_t left = strlen(string); written && left;) {
        ssize_t count = write(file, string, left);
        written = count >= 0 || errno == EINTR;
        string += HR_MAX(count, 0);
        left -= (size_t)HR_MAX(count, 0);
    }
    if (written && (!durably || hr_sync_file(file))) {
        return close(file) == 0;
    }
    int cause = errno;
    close(file);
    errno = cause;
    return false;
}

// Only root may keep the owner. The group is kept by any of its members.
static void copy_access(int file, const char *path, const struct stat *old) {
    if (fchown(file, old->st_uid, old->st_gid) != 0) {
        (void)!fchown(file, (uid_t)-1, old->st_gid);
    }
    hr_copy_permissions(file, path, old->st_mode & 0777);
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path + 1) : 0;
}

// So that the renaming outlasts a power cut. Not every folder can be opened, or synced.
static bool sync_folder(const char *path) {
    char name[PATH_MAX + 2];
    snprintf(name, sizeof name, "%.*s.", folder_length(path), path);
    int folder = open(name, O_RDONLY | O_CLOEXEC);
    return folder < 0 || write_and_close(folder, "", true) || errno == EINVAL;
}

// `old` is the file being replaced, whose owner and permissions carry over, or NULL.
static bool replace(const char *path, const struct stat *old, const char *string) {
    char temporary[PATH_MAX + 32];
    int file = -1;
    // Not mkstemp, whose files are private whatever the umask.
    for (unsigned attempt = 0; file < 0; attempt++) {
        snprintf(temporary, sizeof temporary, "%.*s.hashring-%d-%u", folder_length(path), path,
                 (int)getpid(), attempt);
        file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
        if (file < 0 && errno != EEXIST) {
            return false;
        }
    }
    if (old) {
        copy_access(file, path, old);
    }
    if (write_and_close(file, string, true) && rename(temporary, path) == 0) {
        return sync_folder(path);
    }
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

// The number in a path such as /dev/fd/1, or -1.
static int descriptor_named(const char *path) {
    uint32_t number;
    bool is_listed = hr_starts_with(path, "/dev/fd/") || hr_starts_with(path, "/proc/self/fd/");
    return is_listed && hr_parse_u32(path + folder_length(path), &number) && number <= INT_MAX
               ? (int)number
               : -1;
}

// To the file that is meant, which need not exist, so that a symbolic link stays one.
static bool follow_links(char path[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    char target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = descriptor_named(path) < 0 ? readlink(path, target, sizeof target) : -1;
        if (length <= 0) {
            return true;
        }
        size_t kept = target[0] == '/' ? 0 : (size_t)folder_length(path);
        if (kept + (size_t)length >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(path + kept, target, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    errno = ELOOP;
    return false;
}

static bool save(const char *given, const char *string) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", given) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (!follow_links(path)) {
        return false;
    }
    struct stat old;
    int descriptor = descriptor_named(path);
    if (descriptor < 0 && stat(given, &old) != 0) {
        return errno == ENOENT && replace(path, NULL, string);
    }
    if (descriptor < 0 && S_ISREG(old.st_mode)) {
        return replace(path, &old, string);
    }
    // An open descriptor, a device or a pipe is written to, never replaced.
    int file =
        descriptor < 0 ? open(given, O_WRONLY | O_CLOEXEC) : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return file >= 0 && write_and_close(file, string, false);
}

hashring_status hr_save_string(char *string, const char *path, hashring_error *error) {
    if (!string) {
        return error->status;
    }
    hashring_status status = save(path, string) ? HASHRING_OK : hr_fail_io("write", path, error);
    free(string);
    return status;
}
