/* Known loads, for the demo, the tests and the benchmarks. Nothing leaves this machine. */
#ifndef KT_LOAD_H
#define KT_LOAD_H

#include <stdbool.h>

struct load {
	const char *name;
	const char *step_is;
	void (*prepare)(int fds[4]); /* May be NULL. */
	void (*step)(int fds[4]);
};

/* It ends with a NULL name. */
extern const struct load loads[];

/* Ends the program if `result` is negative, and otherwise returns it. */
long must(long result, const char *what);

#endif
