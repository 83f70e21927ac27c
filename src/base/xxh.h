// libxxhash, compiled into each caller: a call would cost a third of a lookup.
#ifndef HR_XXH_H
#define HR_XXH_H

#include "platform/compiler.h"

// The analyser would otherwise report on the library's internals.
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#endif
