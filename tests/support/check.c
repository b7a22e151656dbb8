#include "support/check.h"

#include <string.h>

static __attribute__((constructor)) void choose_tests(void)
{
	cmocka_set_test_filter(getenv("KTOLL_ONLY"));
}

void check_between(double value, double low, double high, const char *what, const char *file,
		   int line)
{
	if (value >= low && value <= high)
		return;
	print_error("%s is %.6g, not from %.6g to %.6g\n", what, value, low, high);
	_fail(file, line);
}

void check_has(const char *text, const char *part, const char *file, int line)
{
	if (text && strstr(text, part))
		return;
	print_error("'%s' is not in: %.2000s\n", part, text ? text : "nothing");
	_fail(file, line);
}
