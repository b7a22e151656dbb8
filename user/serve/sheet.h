/*
 * One scrape's figures, and their text in Prometheus's format. The text repeats a cgroup's path on
 * dozens of lines, so a sheet holds each string once, and is spelled out as a client reads it.
 */
#ifndef KT_SERVE_SHEET_H
#define KT_SERVE_SHEET_H

#include "base/buffer.h"
#include "base/intern.h"
#include "model/dist.h"

/*
 * A histogram is a count for each bound, one for the rest, and the sum. Bounds are at every second
 * power of two from 1024 ns, where the kernel's buckets have bounds too.
 */
#define KT_BOUNDS 11
enum { KT_HISTOGRAM_SUM = KT_BOUNDS + 1, KT_HISTOGRAM_SIZE };

void kt_histogram_add(uint64_t histogram[KT_HISTOGRAM_SIZE], const struct kt_dist *dist);

/* Adds NAME="VALUE" to a list that ends in a NUL. Whatever its bytes, a value stays distinct. */
void kt_label(struct kt_buffer *labels, const char *name, const char *value);

struct kt_sheet_line {
	uint32_t name; /* These three are texts. */
	uint32_t labels;
	uint32_t more_labels;
	enum { KT_LINE_TEXT, KT_LINE_NUMBER, KT_LINE_SECONDS } form;
	uint64_t value;
};

/* All zeros is an empty sheet. When memory runs out it is marked bad. */
struct kt_sheet {
	struct kt_intern texts;
	KT_VEC(struct kt_sheet_line) lines;
	bool bad;
	/* Of the family that is being added. */
	uint32_t name;
	uint32_t bucket_name;
	uint32_t count_name;
	bool in_seconds;
	uint32_t bounds[KT_BOUNDS + 1];
};

#define KT_NO_LABELS KT_NONE

void kt_sheet_clear(struct kt_sheet *sheet);

/* The number of a text, such as a list of labels. The first empties the buffer. */
uint32_t kt_sheet_take(struct kt_sheet *sheet, struct kt_buffer *text);
uint32_t kt_sheet_text(struct kt_sheet *sheet, const char *text);
uint32_t kt_sheet_label(struct kt_sheet *sheet, const char *name, const char *value);

/* The values of a family with "_seconds" in its name are given in nanoseconds. */
void kt_sheet_family(struct kt_sheet *sheet, const char *name, const char *type, const char *help);
void kt_sheet_add(struct kt_sheet *sheet, uint32_t labels, uint32_t more_labels, uint64_t value);
void kt_sheet_add_histogram(struct kt_sheet *sheet, uint32_t labels,
			    const uint64_t histogram[KT_HISTOGRAM_SIZE]);

/* Adds lines from `line` on, until `out` has `enough` bytes. Returns the next line. */
size_t kt_sheet_spell(const struct kt_sheet *sheet, size_t line, size_t enough,
		      struct kt_buffer *out);

#endif
