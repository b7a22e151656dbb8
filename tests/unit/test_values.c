/* Percentiles, durations, CPU lists, untrusted names and symbol tables. */
#include <locale.h>

#include "base/cpus.h"
#include "base/digits.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "model/dist.h"
#include "support/check.h"
#include "symbols/kallsyms.h"

static void percentiles_are_within_six_and_a_half_percent(void **state)
{
	for (uint64_t ns = 100; ns <= 10 * KT_SECOND; ns += 1 + ns / 997) {
		struct kt_dist dist = { .peak.ns = 100 * KT_SECOND };

		dist.buckets[kt_bucket(1)] += 49;
		dist.buckets[kt_bucket(ns)] += 50;
		dist.buckets[kt_bucket(dist.peak.ns)]++;
		assert_near(kt_dist_percentile(&dist, 50), ns, 6.5);
		assert_near(kt_dist_percentile(&dist, 99), ns, 6.5);
	}
	assert_int_equal(kt_dist_percentile(&(struct kt_dist){ 0 }, 50), KT_UNKNOWN);
}

static void buckets_meet_end_to_end(void **state)
{
	for (uint32_t bucket = 0; bucket < KT_BUCKETS; bucket++) {
		assert_int_equal(kt_bucket(kt_bucket_floor(bucket)), bucket);
		assert_int_equal(kt_bucket(kt_bucket_floor(bucket + 1) - 1), bucket);
	}
	assert_int_equal(kt_bucket(UINT64_MAX), KT_BUCKETS - 1);
}

static void numbers_come_out_as_printf_has_them(void **state)
{
	char ours[KT_NUMBER_MAX], theirs[KT_NUMBER_MAX];
	uint64_t seed = 9, power = 1;

	for (int i = 0; i < 200000; i++, power = i % 20 ? power * 10 : 1) {
		uint64_t random = (uint64_t)random_below(&seed, UINT32_MAX) << 33 ^ seed;
		unsigned long long number = i < 40 ? power - i / 20 : random >> i % 64;

		*kt_put_number(ours, number) = '\0';
		sprintf(theirs, "%llu", number);
		assert_string_equal(ours, theirs);
		*kt_put_signed(ours, (int64_t)-number) = '\0';
		sprintf(theirs, "%lld", (long long)-number);
		assert_string_equal(ours, theirs);
		*kt_put_hex(ours, number) = '\0';
		sprintf(theirs, "0x%llx", number);
		assert_string_equal(ours, theirs);
		*kt_put_time(ours, number, 9) = '\0';
		sprintf(theirs, "%llu.%09llu", number / KT_SECOND, number % KT_SECOND);
		assert_string_equal(ours, theirs);
	}
}

static void sizes_take_units(void **state)
{
	static const char *const bad[] = { "", "M", "-1K", "1X", "1KiBs", "1BB" };
	struct kt_error error;
	uint64_t bytes = 0;

	assert_true(kt_parse_size("1.5 MiB", &bytes, &error) && bytes == 3 << 19);
	assert_true(kt_parse_size("2gb", &bytes, &error) && bytes == 1U << 31);
	assert_true(kt_parse_size("70000", &bytes, &error) && bytes == 70000);
	for (size_t i = 0; i < KT_COUNT(bad); i++)
		assert_false(kt_parse_size(bad[i], &bytes, &error));
}

static void durations_take_units(void **state)
{
	static const char *const bad[] = { "", "ms", "-1", "1,5", "5 parsecs", "nan", "1e30" };
	char text[KT_NUMBER_MAX];
	struct kt_error error;
	uint64_t ns = 0;

	assert_true(kt_parse_duration("1.5", &ns, &error) && ns == 1500 * KT_MS);
	assert_true(kt_parse_duration("250 us", &ns, &error) && ns == 250 * KT_US);
	assert_true(kt_parse_duration("2m", &ns, &error) && ns == 120 * KT_SECOND);
	for (size_t i = 0; i < KT_COUNT(bad); i++)
		assert_false(kt_parse_duration(bad[i], &ns, &error));
	assert_string_equal(kt_format_duration(text, 999), "999 ns");
	assert_string_equal(kt_format_duration(text, 999600), "1.00 ms");
	assert_string_equal(kt_format_duration(text, 94500000), "94.5 ms");
}

static void cpu_lists_may_have_gaps(void **state)
{
	static const char *const bad[] = { "", "3-1", "0,", "a", "-1", "0-99999", "0 1" };
	struct kt_cpus cpus = { 0 };
	struct kt_error error;

	assert_true(kt_cpus_parse(&cpus, "0, 2-3,65\n", &error));
	assert_int_equal(cpus.bits[0], 0xd);
	assert_int_equal(cpus.bits[1], 2);
	for (size_t i = 0; i < KT_COUNT(bad); i++)
		assert_false(kt_cpus_parse(&cpus, bad[i], &error));
}

static void names_stay_text(void **state)
{
	char out[KT_TEXT_MAX];

	kt_text_printable(out, "a\033[2J\n\xc2\x9b\xff;é", ";", SIZE_MAX);
	assert_string_equal(out, "a\\x1b[2J\\x0a\\xc2\\x9b\\xff\\x3bé");
	assert_int_equal(kt_text_printable(out, "日本語の名前", "", 7), 6);
	assert_string_equal(out, "日本..");
	kt_text_valid(out, "a\xed\xa0\x80z\xe6\x97");
	assert_string_equal(out, "a\ufffd\ufffd\ufffdz\ufffd\ufffd");
}

static void a_map_holds_what_an_array_does(void **state)
{
	struct kt_map map = KT_MAP_OF(uint32_t);
	uint32_t plain[500] = { 0 };
	uint64_t seed = 9;

	for (uint32_t i = 1; i < 200000; i++) {
		uint64_t key = random_below(&seed, KT_COUNT(plain));
		uint32_t *value = kt_map_find(&map, key << 32);

		assert_int_equal(value ? *value : 0, plain[key]);
		plain[key] = random_below(&seed, 2) * i;
		if (plain[key])
			*(uint32_t *)kt_map_get(&map, key << 32) = i;
		else
			kt_map_remove(&map, key << 32);
	}
	kt_map_clear(&map);
}

static bool load(struct kt_kallsyms *kallsyms, const char *text, struct kt_error *error)
{
	KT_AUTO_FCLOSE FILE *file = tmpfile();
	static char path[64];

	require(file && fputs(text, file) >= 0 && !fflush(file));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	*kallsyms = (struct kt_kallsyms){ .copy = path };
	return kt_kallsyms_load(kallsyms, error);
}

static void kallsyms_names_only_code(void **state)
{
	struct kt_kallsyms kallsyms;
	struct kt_error error;

	assert_true(load(&kallsyms,
			 "1000 t alias\n1000 T one\n2000 T _etext\n5000 t two\t[m]\r\n6000 d x\n",
			 &error));
	assert_null(kt_symtab_find(&kallsyms.table, 0xfff, NULL));
	assert_string_equal(kt_symtab_find(&kallsyms.table, 0x1fff, NULL), "one");
	assert_null(kt_symtab_find(&kallsyms.table, 0x2001, NULL));
	assert_string_equal(kt_symtab_find(&kallsyms.table, 0x5001, NULL), "two");
	kt_kallsyms_deinit(&kallsyms);
}

static void zeroed_kallsyms_name_nothing(void **state)
{
	struct kt_kallsyms kallsyms;
	struct kt_error error;

	assert_false(load(&kallsyms, "0000000000000000 T one\n0000000000000000 T two\n", &error));
	assert_has(error.text, "kptr_restrict");
	assert_null(kt_symtab_find(&kallsyms.table, 0xffffffff81000000, NULL));
	kt_kallsyms_deinit(&kallsyms);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_within_six_and_a_half_percent),
		cmocka_unit_test(buckets_meet_end_to_end),
		cmocka_unit_test(numbers_come_out_as_printf_has_them),
		cmocka_unit_test(sizes_take_units),
		cmocka_unit_test(durations_take_units),
		cmocka_unit_test(cpu_lists_may_have_gaps),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(a_map_holds_what_an_array_does),
		cmocka_unit_test(kallsyms_names_only_code),
		cmocka_unit_test(zeroed_kallsyms_name_nothing),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
