/* C++ and Rust names as people write them, without arguments or hashes. */
#ifndef KT_SYMBOLS_DEMANGLE_H
#define KT_SYMBOLS_DEMANGLE_H

#include "base/text.h"

/* Returns `out`, or `name` itself if that is not mangled. What is too long is cut. */
const char *kt_demangle(const char *name, char out[KT_TEXT_MAX]);

#endif
