#include "base/file.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "base/util.h"

char *kt_read_text(const char *path_format, ...)
{
	KT_AUTO_FCLOSE FILE *file = NULL;
	char path[PATH_MAX], *text = NULL;
	va_list arguments;
	size_t capacity;
	ssize_t length;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	length = getdelim(&text, &capacity, '\0', file);
	if (length < 0) {
		free(text);
		return feof(file) ? strdup("") : NULL;
	}
	if (text[length - 1] == '\n')
		text[length - 1] = '\0';
	return text;
}

long kt_kernel_setting(const char *name, long if_absent)
{
	KT_AUTO_FREE char *text = kt_read_text("/proc/sys/kernel/%s", name);

	return text ? strtol(text, NULL, 10) : if_absent;
}
