#include "format/document.h"
#include "platform/libc.h"

#include <errno.h>

bool hr_parse_decimal(const char *text, double *value) {
    // strtod would also take hexadecimal, "inf" and "nan".
    if (!*text || text[strspn(text, "0123456789.eE+-")]) {
        return false;
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        return false;
    }
    char *end;
    errno = 0;
    *value = strtod_l(text, &end, plain);
    bool parsed = *end == '\0' && errno != ERANGE;
    freelocale(plain);
    return parsed;
}
