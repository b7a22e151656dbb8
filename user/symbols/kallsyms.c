#include "symbols/kallsyms.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/thread.h"
#include "base/unpack.h"
#include "base/util.h"
#include "symbols/elf.h"

#define RUNNING "/proc/kallsyms"
#define BLANKS " \t\r\n"

void kt_kallsyms_wait(struct kt_kallsyms *kallsyms)
{
	if (kallsyms->reading_ahead)
		pthread_join(kallsyms->reader, NULL);
	kallsyms->reading_ahead = false;
}

void kt_kallsyms_deinit(struct kt_kallsyms *kallsyms)
{
	kt_kallsyms_wait(kallsyms);
	kt_symtab_clear(&kallsyms->table);
	free(kallsyms->modules);
}

static bool has_prefix(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

static bool add_symbol(struct kt_kallsyms *kallsyms, uint64_t address, char type, const char *name)
{
	enum kt_symbol_rank rank = KT_SYMBOL_BOUNDARY;

	/* The padding before each function, and arm64's marks of code and data. */
	if (has_prefix(name, "__pfx_") || has_prefix(name, "__cfi_") || *name == '$')
		return true;
	if (type == 'T')
		rank = KT_SYMBOL_GLOBAL;
	else if (type == 'W' || type == 'w')
		rank = KT_SYMBOL_WEAK;
	else if (type == 't')
		rank = KT_SYMBOL_LOCAL;
	if (!strcmp(name, "_etext") || !strcmp(name, "_einittext"))
		rank = KT_SYMBOL_BOUNDARY;
	if (!strcmp(name, "_text"))
		kallsyms->text = address;
	if (!strcmp(name, "_etext"))
		kallsyms->text_end = address;
	if (kallsyms->boot && !strcmp(name, kallsyms->boot->mark))
		kallsyms->mark = address;
	return kt_symtab_add(&kallsyms->table, address, 0, name, rank);
}

/* `only_those_of` is a boot whose modules alone may give names, or NULL. */
static bool read_symbols(struct kt_kallsyms *kallsyms, FILE *opened, const char *path,
			 const struct kt_boot *only_those_of, struct kt_error *error)
{
	KT_AUTO_FCLOSE FILE *file = opened;
	const struct kt_symtab *table = &kallsyms->table;
	size_t number = 0, hidden = 0;
	char line[1024];

	if (!file)
		return kt_fail(error, "cannot open %s: %m", path);
	while (fgets(line, sizeof(line), file)) {
		char *start = line + (!number++ && has_prefix(line, "\ufeff") ? 3 : 0), *end, *rest;
		uint64_t address = strtoull(start, &end, 16);
		bool has_address = end != start;
		const char *type = strtok_r(end, BLANKS, &rest);
		const char *name = strtok_r(NULL, BLANKS, &rest);
		const char *module = only_those_of ? strtok_r(NULL, BLANKS, &rest) : NULL;

		if (!has_address && !type && *start)
			continue;
		if (!has_address || !name || type[1])
			return kt_fail(error,
				       "%s, line %zu: not 'ADDRESS TYPE NAME' in plain text; "
				       "give an unchanged copy of /proc/kallsyms",
				       path, number);
		hidden += !address;
		if (module && !kt_boot_has_module_at(only_those_of, module, address))
			continue;
		if (address && !add_symbol(kallsyms, address, *type, name))
			return kt_no_memory(error);
	}
	if (ferror(file))
		return kt_fail(error, "cannot read %s: %m", path);
	if (!table->symbols.count && hidden)
		return kt_fail(error,
			       "%s hides its addresses, so kernel code has no names; "
			       "reading them takes CAP_SYSLOG and kernel.kptr_restrict below 2",
			       path);
	if (!table->symbols.count)
		return kt_fail(error, "%s holds no symbols; give a copy of /proc/kallsyms", path);
	return true;
}

/* The modules' names and sizes. Their use counts change all the time. */
static char *list_modules(void)
{
	char *text = kt_read_text("/proc/modules"), *to = text;
	int field = 0;

	for (const char *from = text; from && *from; from++) {
		field = *from == '\n' ? 0 : field + (*from == ' ');
		if (field < 2 || field > 4)
			*to++ = *from;
	}
	if (to)
		*to = '\0';
	return text;
}

/* 0 if it is hidden. This is quick for a symbol near the top of the list, such as _text. */
static uint64_t running_address(const char *name)
{
	KT_AUTO_FCLOSE FILE *file = fopen(RUNNING, "re");
	char line[1024], wanted[64];

	snprintf(wanted, sizeof(wanted), " %s\n", name);
	while (file && fgets(line, sizeof(line), file))
		if (strstr(line, wanted))
			return strtoull(line, NULL, 16);
	return 0;
}

static bool read_copy(struct kt_kallsyms *kallsyms, struct kt_error *error)
{
	const struct kt_boot *boot = kallsyms->boot;
	FILE *file = fopen(kallsyms->copy, "re");
	uint64_t expected, found;
	char head[4];
	struct kt_bytes start = { head, file && pread(fileno(file), head, sizeof(head), 0) ==
								sizeof(head) ?
						sizeof(head) :
						0 };

	if (kt_is_packed(start)) {
		struct kt_error cause;
		bool cut;
		int copy = lseek(fileno(file), sizeof(head), SEEK_SET) < 0 ?
				   -1 :
				   kt_unpack(fileno(file), start, &cut, NULL, &cause);

		fclose(file);
		if (copy < 0)
			return kt_fail(error, "%s: %.400s", kallsyms->copy, cause.text);
		file = fdopen(copy, "r");
	}
	if (!read_symbols(kallsyms, file, kallsyms->copy, NULL, error))
		return false;
	expected = boot ? boot->mark_address : running_address("_text");
	found = boot ? kallsyms->mark : kallsyms->text;
	return !expected || !found || expected == found ||
	       kt_fail(error,
		       "%s is of another boot: it has %s at 0x%" PRIx64 ", and %s at 0x%" PRIx64,
		       kallsyms->copy, boot ? boot->mark : "_text", found,
		       boot ? "the recording" : "this kernel", expected);
}

/* The same build at the same address has the same functions, whichever boot it is. */
static bool read_if_same_boot(struct kt_kallsyms *kallsyms, struct kt_error *error)
{
	const struct kt_boot *boot = kallsyms->boot;

	if (boot->mark_address && kt_boot_has_this_kernel(boot)) {
		if (!read_symbols(kallsyms, fopen(RUNNING, "re"), RUNNING, boot, error))
			return false;
		if (kallsyms->mark == boot->mark_address)
			return true;
	}
	return kt_fail(error, "some kernel code has no names, as the recording is of another boot; "
			      "give that boot's /proc/kallsyms with --kallsyms, or its kernel with "
			      "--vmlinux");
}

static bool read_source(struct kt_kallsyms *kallsyms, struct kt_error *error)
{
	struct kt_bytes carried = kallsyms->carried_copy;

	if (kallsyms->copy)
		return read_copy(kallsyms, error);
	if (!kallsyms->boot)
		return read_symbols(kallsyms, fopen(RUNNING, "re"), RUNNING, NULL, error);
	if (kallsyms->vmlinux)
		return kt_elf_read_kernel(&kallsyms->table, kallsyms->vmlinux, kallsyms->boot,
					  error);
	if (carried.size)
		return read_symbols(kallsyms, fmemopen((char *)carried.at, carried.size, "r"),
				    "the recording's kallsyms", NULL, error);
	return read_if_same_boot(kallsyms, error);
}

bool kt_kallsyms_are_the_running_kernels(const struct kt_kallsyms *kallsyms)
{
	const struct kt_boot *boot = kallsyms->boot;

	return !kallsyms->copy && !kallsyms->vmlinux && !kallsyms->carried_copy.size &&
	       boot->mark_address && kt_boot_has_this_kernel(boot) &&
	       running_address(boot->mark) == boot->mark_address;
}

static void *load(void *context)
{
	struct kt_kallsyms *kallsyms = context;
	char *modules = kallsyms->copy || kallsyms->boot ? NULL : list_modules();

	if (modules && kallsyms->modules && strcmp(modules, kallsyms->modules) != 0)
		kallsyms->loaded = false;
	free(kallsyms->modules);
	kallsyms->modules = modules;
	if (kallsyms->loaded)
		return NULL;
	kallsyms->loaded = true;
	*kallsyms->failure.text = '\0';
	kt_symtab_clear(&kallsyms->table);
	if (read_source(kallsyms, &kallsyms->failure))
		kt_symtab_finish(&kallsyms->table);
	else
		kt_symtab_clear(&kallsyms->table);
	return NULL;
}

void kt_kallsyms_read_ahead(struct kt_kallsyms *kallsyms)
{
	if (!kallsyms->reading_ahead && !kallsyms->loaded)
		kallsyms->reading_ahead = kt_thread_start(&kallsyms->reader, load, kallsyms);
}

bool kt_kallsyms_load(struct kt_kallsyms *kallsyms, struct kt_error *error)
{
	kt_kallsyms_wait(kallsyms);
	load(kallsyms);
	return !*kallsyms->failure.text || kt_fail(error, "%s", kallsyms->failure.text);
}

void kt_kallsyms_load_or_note(struct kt_kallsyms *kallsyms, struct kt_catalog *catalog)
{
	struct kt_error error;

	if (!kt_kallsyms_load(kallsyms, &error))
		kt_catalog_note(catalog, "%s", error.text);
}
