#include "symbols/boot.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include "base/unpack.h"
#include "base/util.h"
#include "model/tasks.h"

void kt_boot_deinit(struct kt_boot *boot)
{
	kt_vec_free(&boot->modules);
}

bool kt_module_name(const char *path, char out[KT_MODULE_NAME_MAX])
{
	const char *name = basename(path), *end = strstr(name, ".ko");

	if (end)
		snprintf(out, KT_MODULE_NAME_MAX, "[%.*s]",
			 (int)MIN(end - name, KT_MODULE_NAME_MAX - 3), name);
	else if (*path == '[' && strncmp(path, KT_KERNEL_MAP, strlen(KT_KERNEL_MAP) - 1) != 0)
		snprintf(out, KT_MODULE_NAME_MAX, "%s", path);
	else
		return false;
	for (char *dash = out; (dash = strchr(dash, '-'));)
		*dash = '_';
	return true;
}

bool kt_boot_add(struct kt_boot *boot, const struct kt_mapping *mapping)
{
	struct kt_module module = { .start = mapping->start, .size = mapping->size };

	if (kt_module_name(mapping->path, module.name))
		return kt_vec_push(&boot->modules, module);
	if (strncmp(mapping->path, KT_KERNEL_MAP, strlen(KT_KERNEL_MAP)) != 0)
		return true;
	snprintf(boot->mark, sizeof(boot->mark), "%s", mapping->path + strlen(KT_KERNEL_MAP));
	boot->mark_address = *boot->mark ? mapping->offset : 0;
	if (kt_build_id_is_known(&mapping->build_id))
		boot->build_id = mapping->build_id;
	return true;
}

struct kt_build_id kt_running_build_id(void)
{
	KT_AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	char bytes[4096];
	ssize_t size = kt_read_fully(fd, bytes, sizeof(bytes), NULL);

	for (struct kt_cursor notes = { bytes, MAX(size, 0) }; notes.left && !notes.bad;) {
		size_t name_size = kt_cursor_u32(&notes), data_size = kt_cursor_u32(&notes);
		uint32_t type = kt_cursor_u32(&notes);
		const char *name = kt_cursor_take(&notes, roundup(name_size, 4), 1);
		const char *data = kt_cursor_take(&notes, roundup(data_size, 4), 1);

		if (name && data && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4))
			return kt_build_id_of(data, data_size);
	}
	return (struct kt_build_id){ 0 };
}

bool kt_boot_is_of_this_host(const struct kt_boot *boot)
{
	struct utsname host;

	return !uname(&host) && boot->host && !strcmp(boot->host, host.nodename) && boot->release &&
	       !strcmp(boot->release, host.release);
}

bool kt_boot_has_this_kernel(const struct kt_boot *boot)
{
	struct kt_build_id running = kt_running_build_id();

	if (kt_build_id_is_known(&boot->build_id) && kt_build_id_is_known(&running))
		return kt_build_id_equal(&boot->build_id, &running);
	return kt_boot_is_of_this_host(boot);
}

bool kt_boot_has_module_at(const struct kt_boot *boot, const char *name, uint64_t address)
{
	kt_vec_each(module, &boot->modules)
		if (address - module->start < module->size && !strcmp(module->name, name))
			return true;
	return false;
}
