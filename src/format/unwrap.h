// Finding a peer's configuration in what people keep or paste. Importers see only the result.
#ifndef HR_UNWRAP_H
#define HR_UNWRAP_H

#include "format/draft.h"

typedef enum { HR_YAML, HR_BLOCKS, HR_DIRECTIVES, HR_LISTING } hr_syntax;

typedef struct {
    hr_syntax syntax;
    // A line with one of these belongs to the configuration, and not to the text around it. A final
    // # stands for any digit. Among directives, which have a line each, a sign begins its line.
    const char *signs[9];
    const char *nodes_key; // in YAML, of the list of nodes
} hr_outline;

typedef struct {
    const char *name; // its scheme's too
    hr_reader *read;
    hr_outline outline;
    bool takes_replicas, takes_weights;
} hr_importer;

bool hr_has_sign(const hr_outline *outline, hr_word text);

// Empties the lines of prompts, prose, code fences, tools' warnings and other commands' output.
hashring_status hr_unwrap_paste(hr_draft *draft, const hr_outline *outline, hashring_error *error);
// Takes the files out of a Kubernetes manifest, or of any YAML with files in its values.
hashring_status hr_unwrap_manifest(hr_draft *draft, const hr_outline *outline,
                                   hashring_error *error);

// Replaces the draft's text, and frees `text` with the draft.
hashring_status hr_draft_take_text(hr_draft *draft, hr_text text, hashring_error *error);
hashring_status hr_refuse_second_listing(size_t line, hashring_error *error);

#endif
