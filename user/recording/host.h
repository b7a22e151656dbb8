/* What a recording says of the host that it is made on, for other tools to read. */
#ifndef KT_RECORDING_HOST_H
#define KT_RECORDING_HOST_H

#include "perfdata/writer.h"
#include "symbols/kallsyms.h"

void kt_host_describe(struct kt_writer *writer);
/* The features that a reader needs before it meets a compressed record. */
void kt_host_allow_compression(struct kt_writer *writer);
/* Adds the record that maps the kernel, unless its addresses are hidden. */
void kt_host_map_kernel(const struct kt_codec *codec, uint64_t start, uint64_t end,
			struct kt_buffer *records);

#endif
