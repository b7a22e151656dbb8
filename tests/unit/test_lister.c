/* What a recorder lists of its catalog. */
#include "recording/lister.h"
#include "support/check.h"

static void cgroups_end_at_the_last_that_a_reader_takes(void **state)
{
	struct kt_catalog catalog = { 0 };
	struct kt_lister lister = { 0 };
	struct kt_buffer items = { 0 };
	struct kt_cursor cursor;
	struct kt_item item;
	const char *last = NULL;
	size_t cgroups = 0, notes = 0;

	for (uint32_t i = 0; i < 70000; i++) {
		char path[16];

		snprintf(path, sizeof(path), "/%u", i);
		require(kt_intern_text(&catalog.cgroups, path));
		require(i % 3000 != 999 || kt_lister_list(&lister, &catalog, &items));
	}
	for (cursor = kt_cursor_on(kt_buffer_bytes(&items), false); cursor.left && !cursor.bad;) {
		kt_item_read(&cursor, &item);
		cgroups += item.kind == KT_ITEM_CGROUP;
		notes += item.kind == KT_ITEM_NOTE;
		last = item.kind == KT_ITEM_CGROUP ? item.text : last;
	}
	assert_int_equal(cgroups, 65535);
	assert_string_equal(last, "[other]");
	assert_int_equal(notes, 1);
	assert_int_equal(kt_listed_cgroup(69999), 65534);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cgroups_end_at_the_last_that_a_reader_takes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
