// Syncing a file and copying its permissions, which each system does in its own way.
#ifndef HR_PLATFORM_FILES_H
#define HR_PLATFORM_FILES_H

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/xattr.h>
#elif defined(__APPLE__) || defined(__FreeBSD__)
#include <sys/acl.h>
#endif

static inline bool hr_sync_file(int file) {
#ifdef F_FULLFSYNC
    // On macOS, fsync leaves the data in the drive's cache. Not every file system can do better.
    if (fcntl(file, F_FULLFSYNC) == 0) {
        return true;
    }
#endif
    return fsync(file) == 0;
}

// Gives `file` the mode, and the access control list of the file at `path` in place of any that it
// has inherited from its folder. It does what the file system allows.
static inline void hr_copy_permissions(int file, const char *path, mode_t mode) {
#ifdef __linux__
    static const char name[] = "system.posix_acl_access";
    char list[4096];
    ssize_t length = getxattr(path, name, list, sizeof list);
    if (length > 0) {
        fsetxattr(file, name, list, (size_t)length, 0);
    } else {
        fremovexattr(file, name);
    }
    fchmod(file, mode);
#elif defined(__APPLE__)
    acl_t list = acl_get_file(path, ACL_TYPE_EXTENDED);
    list = list ? list : acl_init(0);
    if (list) {
        acl_set_fd_np(file, list, ACL_TYPE_EXTENDED);
        acl_free(list);
    }
    fchmod(file, mode);
#elif defined(__FreeBSD__)
    // Here the list includes the mode, and on ZFS a chmod would discard the rest of it.
    acl_type_t type = pathconf(path, _PC_ACL_NFS4) > 0 ? ACL_TYPE_NFS4 : ACL_TYPE_ACCESS;
    acl_t list = acl_get_file(path, type);
    if (!list || acl_set_fd_np(file, list, type) != 0) {
        fchmod(file, mode);
    }
    if (list) {
        acl_free(list);
    }
#else
    (void)path;
    fchmod(file, mode);
#endif
}

#endif
