#include "symbols/kallsyms.h"

#include <string.h>

#include "base/file.h"
#include "base/util.h"

#define BLANKS " \t\r\n"

void kt_kallsyms_deinit(struct kt_kallsyms *kallsyms)
{
	kt_symtab_clear(&kallsyms->table);
	free(kallsyms->modules);
}

static bool has_prefix(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

static bool add_symbol(struct kt_symtab *table, uint64_t address, char type, const char *name)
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
	return kt_symtab_add(table, address, 0, name, rank);
}

static bool read_symbols(struct kt_symtab *table, const char *path, struct kt_error *error)
{
	KT_AUTO_FCLOSE FILE *file = fopen(path, "re");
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

		if (!has_address && !type && *start)
			continue;
		if (!has_address || !name || type[1])
			return kt_fail(error,
				       "%s, line %zu: not 'ADDRESS TYPE NAME' in plain text; "
				       "give an unchanged copy of /proc/kallsyms",
				       path, number);
		hidden += !address;
		if (address && !add_symbol(table, address, *type, name))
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

bool kt_kallsyms_load(struct kt_kallsyms *kallsyms, struct kt_error *error)
{
	char *modules = kallsyms->copy ? NULL : list_modules();

	if (modules && kallsyms->modules && strcmp(modules, kallsyms->modules) != 0)
		kallsyms->loaded = false;
	free(kallsyms->modules);
	kallsyms->modules = modules;
	if (kallsyms->loaded)
		return true;
	kallsyms->loaded = true;
	kt_symtab_clear(&kallsyms->table);
	if (!read_symbols(&kallsyms->table, kallsyms->copy ?: "/proc/kallsyms", error)) {
		kt_symtab_clear(&kallsyms->table);
		return false;
	}
	kt_symtab_finish(&kallsyms->table);
	return true;
}

void kt_kallsyms_load_or_note(struct kt_kallsyms *kallsyms, struct kt_catalog *catalog)
{
	struct kt_error error;

	if (!kt_kallsyms_load(kallsyms, &error))
		kt_catalog_note(catalog, "%s", error.text);
}
