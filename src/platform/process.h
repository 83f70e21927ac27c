// Telling whether another process on this machine is still the one that it was.
#ifndef HR_PROCESS_H
#define HR_PROCESS_H

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
static inline void hr_read_line(const char *path, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file)) {
        line[0] = '\0';
    }
    if (file) {
        fclose(file);
    }
}

// Processes for which this is the same have the same process ids. A host's name is not enough,
// since containers can share it.
static inline void hr_process_space(char text[128]) {
    hr_read_line("/proc/sys/kernel/random/boot_id", text, 64);
    size_t used = strlen(text);
    ssize_t length = readlink("/proc/self/ns/pid", text + used, 63);
    text[used + (length > 0 ? (size_t)length : 0)] = '\0';
}

// Differs for a later process with the same id. 0 if it cannot be read, and 1 for a zombie.
static inline unsigned long long hr_process_start(long id) {
    char line[1024];
    snprintf(line, sizeof line, "/proc/%ld/stat", id);
    hr_read_line(line, line, sizeof line);
    const char *rest = strrchr(line, ')'); // after the name, which may hold anything
    char state = 0;
    long threads = 0; // the first shows as a zombie if it ends before the others
    unsigned long long start = 0;
    if (rest) { // NOLINTNEXTLINE(cert-err34-c): the kernel writes it
        sscanf(rest,
               ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s %llu",
               &state, &threads, &start);
    }
    return state == 'Z' && threads <= 1 ? 1 : start;
}
#else
#define hr_process_space(text) ((text)[0] = '\0')
#define hr_process_start(id) 0ULL
#endif

static inline bool hr_process_is_dead(long id, unsigned long long start) {
    unsigned long long now = hr_process_start(id);
    return (kill((pid_t)id, 0) != 0 && errno == ESRCH) || (now && start && now != start);
}

#endif
