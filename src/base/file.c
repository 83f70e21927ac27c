#include "base/file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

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
    if (written && (!durably || fsync(file) == 0)) {
        return close(file) == 0;
    }
    int cause = errno;
    close(file);
    errno = cause;
    return false;
}

// `old` is the file being replaced, whose owner and permissions carry over, or NULL.
static bool replace(const char *path, const struct stat *old, const char *string) {
    char temporary[PATH_MAX + 32];
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)HR_MIN(slash - path + 1, PATH_MAX) : 0;
    int file = -1;
    // Not mkstemp, whose files are private whatever the umask.
    for (unsigned attempt = 0; file < 0; attempt++) {
        snprintf(temporary, sizeof temporary, "%.*s.hashring-%d-%u", folder_length, path,
                 (int)getpid(), attempt);
        file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
        if (file < 0 && errno != EEXIST) {
            return false;
        }
    }
    if (old) {
        (void)!fchown(file, old->st_uid, old->st_gid); // only root may; others keep it as theirs
        fchmod(file, old->st_mode & 0777);
    }
    if (write_and_close(file, string, true) && rename(temporary, path) == 0) {
        return true;
    }
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

static bool save(const char *path, const char *string) {
    struct stat old;
    if (stat(path, &old) != 0) {
        return errno == ENOENT && replace(path, NULL, string);
    }
    if (!S_ISREG(old.st_mode)) { // a device or pipe is written to, never replaced
        int file = open(path, O_WRONLY | O_CLOEXEC);
        return file >= 0 && write_and_close(file, string, false);
    }
    char target[PATH_MAX]; // so that a symbolic link stays one
    return realpath(path, target) && replace(target, &old, string);
}

hashring_status hr_save_string(char *string, const char *path, hashring_error *error) {
    if (!string) {
        return error->status;
    }
    hashring_status status = save(path, string) ? HASHRING_OK : hr_fail_io("write", path, error);
    free(string);
    return status;
}
