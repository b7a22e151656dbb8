#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

struct output {
	char *text;
	size_t used;
	jmp_buf full;
};

/*
 * A short name can refer back to itself until it stands for gigabytes. These demanglers work on the
 * stack, so they can be left at any point.
 */
static void add(const char *piece, size_t size, void *context)
{
	struct output *output = context;

	if (output->used + size + sizeof("..") > KT_TEXT_MAX) {
		memcpy(output->text + output->used, "..", sizeof(".."));
		longjmp(output->full, 1);
	}
	memcpy(output->text + output->used, piece, size);
	output->text[output->used += size] = '\0';
}

/* Rust's older names are valid C++ ones too, so it goes first. */
static bool demangle(const char *bare, const char *suffix, struct output *output)
{
	if (setjmp(output->full))
		return true;
	if (!rust_demangle_callback(bare, DMGL_NO_OPTS, add, output)) {
		output->used = 0;
		if (!cplus_demangle_v3_callback(bare, DMGL_NO_OPTS, add, output))
			return false;
	}
	add(suffix, strlen(suffix), output);
	return true;
}

const char *kt_demangle(const char *name, char out[KT_TEXT_MAX])
{
	const char *suffix = strchrnul(name, '@');
	char bare[KT_TEXT_MAX];

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || suffix - name >= KT_TEXT_MAX)
		return name;
	*(char *)mempcpy(bare, name, suffix - name) = '\0';
	return demangle(bare, suffix, &(struct output){ out }) ? out : name;
}
