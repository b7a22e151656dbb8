#ifndef KT_TESTS_FUZZ_LIBRARY_H
#define KT_TESTS_FUZZ_LIBRARY_H

#define LIBRARY_WAYS 4

/* Asks the library for all that it can tell of a recording, in one of the ways. */
void read_by_library(const char *path, unsigned int way);

#endif
