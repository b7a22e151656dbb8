/* What a file's header and its tool's records say, for the opening of the file alone. */
#ifndef KT_PERFDATA_HEADER_H
#define KT_PERFDATA_HEADER_H

#include "perfdata/file.h"

/* Takes in the features that describe the events, and the build ids. */
bool kt_header_take_feature(struct kt_file *file, unsigned int feature, struct kt_error *error);

#endif
