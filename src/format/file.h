// Reading a whole stream, and replacing a file atomically.
#ifndef HR_FILE_H
#define HR_FILE_H

#include "base/text.h"

// The caller frees text->bytes, even after a failure.
hashring_status hr_read_stream(FILE *stream, const char *name, hr_text *text,
                               hashring_error *error);
hashring_status hr_check_file_size(uint64_t size, const char *name, hashring_error *error);
// From errno, which it preserves. `action` is "read" or "write".
hashring_status hr_fail_io(const char *action, const char *name, hashring_error *error);
// Writes the string and frees it. NULL stands for an earlier failure, which `error` holds.
hashring_status hr_save_string(char *string, const char *path, hashring_error *error);

#endif
