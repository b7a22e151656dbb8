/* The boot that a recording was made in, as far as the recording tells. */
#ifndef KT_SYMBOLS_BOOT_H
#define KT_SYMBOLS_BOOT_H

#include "base/vec.h"
#include "model/event.h"

#define KT_MODULE_NAME_MAX 64

struct kt_module {
	char name[KT_MODULE_NAME_MAX]; /* As kallsyms has it, in brackets. */
	uint64_t start;
	uint64_t size;
};

/* All zeros tells nothing. The texts are not its own, and may be NULL. */
struct kt_boot {
	const char *host;
	const char *release;
	struct kt_build_id build_id;
	/* A symbol of the kernel, whose address shows where the kernel was loaded. */
	char mark[32];
	uint64_t mark_address;
	KT_VEC(struct kt_module) modules;
	uint64_t written; /* When, in seconds since 1970. */
};

void kt_boot_deinit(struct kt_boot *boot);
/* Takes a mapping of KT_KERNEL_PID. Fails only for lack of memory. */
bool kt_boot_add(struct kt_boot *boot, const struct kt_mapping *mapping);

bool kt_boot_is_of_this_host(const struct kt_boot *boot);
/* The running kernel is the same build. It may still have been loaded elsewhere. */
bool kt_boot_has_this_kernel(const struct kt_boot *boot);
bool kt_boot_has_module_at(const struct kt_boot *boot, const char *name, uint64_t address);

/* Of a mapping of KT_KERNEL_PID. False if that is the kernel itself. */
bool kt_module_name(const char *path, char out[KT_MODULE_NAME_MAX]);
/* All zeros if it cannot be read. */
struct kt_build_id kt_running_build_id(void);

#endif
