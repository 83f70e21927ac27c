// Telling a configuration's lines from those that come with it in a paste.
#ifndef HR_PASTE_LINES_H
#define HR_PASTE_LINES_H

#include "format/unwrap.h"

typedef enum {
    HR_BLANK,
    HR_FENCE,
    HR_PROMPT,
    HR_NOISE, // a tool's warning
    HR_ELISION,
    HR_PROSE,
    // The rest are content.
    HR_CONTENT,
    HR_RUN_ON,     // with a prompt or a fence stuck to it, for want of a final line ending
    HR_MASKED,     // YAML, with asterisks for a password
    HR_NEXT_OBJECT // JSON, after other text or another object
} hr_line_kind;

// Set the first two, zero the rest, and give it each line in turn.
typedef struct {
    const hr_draft *draft;
    const hr_outline *outline;
    size_t margin; // the least indentation so far: prompts and prose have no more
    bool has_margin, in_fence, in_manifest, in_object;
} hr_line_scanner;

hr_line_kind hr_kind_of_line(hr_line_scanner *scan, const hr_line *line);

#endif
