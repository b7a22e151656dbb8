/* Durations and sizes, as people type and read them. */
#ifndef KT_BASE_UNITS_H
#define KT_BASE_UNITS_H

#include <stdint.h>

#include "base/error.h"

#define KT_NUMBER_MAX 48

/* A number with a unit from ns to h; without one it is seconds. */
bool kt_parse_duration(const char *text, uint64_t *ns, struct kt_error *error);

/* A number of bytes, or of K, M, G or T, which are powers of 1024. */
bool kt_parse_size(const char *text, uint64_t *bytes, struct kt_error *error);

/* Three significant digits, a unit and a NUL. The first returns their end, and the second `out`. */
char *kt_put_duration(char *at, uint64_t ns);
const char *kt_format_duration(char out[KT_NUMBER_MAX], uint64_t ns);

#endif
