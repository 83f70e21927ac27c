// The part of a record's key that stands for one process: HOST,PID,MACHINE,START,RANDOM.
#ifndef HR_IDENTITY_H
#define HR_IDENTITY_H

#include <stdbool.h>

typedef struct {
    char host[256];
    long pid;
    unsigned long long machine; // equal where process ids mean the same
    unsigned long long start, random;
    char text[400];
} hr_identity;

hr_identity hr_own_identity(void);
// All zero, if it is not one of ours.
hr_identity hr_parse_identity(const char *text);
// Notes that a follower has ended and could not remove its record, although its process goes on.
void hr_abandon(const hr_identity *own);
// Whether the other is known to have ended. One on another machine never is.
bool hr_has_died(const hr_identity *own, const hr_identity *other);

#endif
