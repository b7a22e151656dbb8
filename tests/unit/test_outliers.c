/* What a page keeps of more slices than it has room for. */
#include "export/outliers.h"
#include "support/check.h"

#define SLICES (5 * KT_OUTLIERS_ALL)
#define STEP 1000000
enum { COMMON, RARE };

static void add(struct kt_outliers *outliers, uint64_t place, uint32_t subject, uint32_t depth,
		uint64_t ns, uint64_t wait_ns)
{
	uint64_t begin = (place + 1) * STEP;

	require(kt_outliers_add(outliers,
				&(struct kt_slice){ begin, begin, wait_ns, subject, 0, depth },
				begin + ns));
}

static bool has(const struct kt_outliers *outliers, uint64_t place)
{
	kt_vec_each(ended, &outliers->kept)
		if (ended->slice.begin == (place + 1) * STEP)
			return true;
	return false;
}

static void the_longest_the_latest_and_the_rare_stay(void **state)
{
	KT_CLEANUP(kt_outliers_deinit) struct kt_outliers outliers = { 0 };
	uint64_t seed = 1;

	for (uint64_t i = 0; i < SLICES; i++) {
		bool is_rare = i % 100000 == 7;

		add(&outliers, i, is_rare ? RARE : COMMON, KT_DEPTH_SOFTIRQ,
		    is_rare	? 1 :
		    i == 900000 ? 9000 :
		    i == 12	? 8000 :
				  1000 + random_below(&seed, 1000),
		    i == 1234567 ? 5000 : 100);
	}
	require(kt_outliers_finish(&outliers));
	assert_int_equal(outliers.seen, SLICES);
	assert_between(outliers.kept.count, KT_OUTLIERS_ALL / 8, KT_OUTLIERS_ALL + 1000);
	require(has(&outliers, 12) && has(&outliers, 1234567));
	for (uint64_t i = 7; i < SLICES; i += 100000)
		require(has(&outliers, i));
	for (uint64_t i = 900000 - 40; i <= 900000 + 16; i++)
		require(has(&outliers, i));
	for (size_t i = 1; i < outliers.kept.count; i++)
		require(outliers.kept.at[i - 1].slice.begin < outliers.kept.at[i].slice.begin);
}

static void more_subjects_than_room_leave_the_longest(void **state)
{
	KT_CLEANUP(kt_outliers_deinit) struct kt_outliers outliers = { 0 };

	for (uint64_t i = 0; i < SLICES; i++)
		add(&outliers, i, i, KT_DEPTH_TASK, i == 5 ? 9000 : i % 1000, KT_UNKNOWN);
	require(kt_outliers_finish(&outliers));
	assert_at_most(outliers.kept.count, KT_OUTLIERS_ALL);
	require(has(&outliers, 5));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_longest_the_latest_and_the_rare_stay),
		cmocka_unit_test(more_subjects_than_room_leave_the_longest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
