/* The thread that unwinds, when far more comes than it has been given. */
#include "capture/settings.h"
#include "capture/unwinding.h"
#include "model/sample.h"
#include "support/check.h"

struct outcome {
	uint64_t samples;
	uint64_t lost;
	uint64_t shortened;
};

static struct outcome flood(uint64_t count)
{
	static char stack[KT_USUAL_COPY], registers[8 * 64];
	struct kt_sampler_plan plan = { .stacks = true, .copy_size = sizeof(stack) };
	struct perf_event_attr taken = kt_sampling_attr(&plan, &(struct kt_spec){ 0 },
							&(struct kt_spec){ 0 }),
			       given = kt_unwound_attr(taken);
	KT_CLEANUP(kt_buffer_free) struct kt_buffer unwound = { 0 };
	struct kt_unwinding *unwinding;
	struct outcome outcome = { 0 };
	struct kt_layouts layouts;
	struct kt_record record;
	struct kt_error error;

	kt_codec_init(&layouts.taken, &taken, false);
	kt_codec_init(&layouts.given, &given, false);
	unwinding = kt_unwinding_create(&layouts, NULL, &error);
	require(unwinding);
	for (uint64_t i = 1; i <= count; i++) {
		record = (struct kt_record){
			PERF_RECORD_SAMPLE,
			PERF_RECORD_MISC_USER,
			{ 1, .time = i },
			.sample = { .user_abi = PERF_SAMPLE_REGS_ABI_64,
				    .stack_size = sizeof(stack),
				    .stack_used = sizeof(stack),
				    .chain = { "" },
				    .user_regs = { registers, 8 * __builtin_popcountll(
									  taken.sample_regs_user) },
				    .stack = { stack, sizeof(stack) } }
		};
		require(kt_unwinding_add(unwinding, &record));
	}
	require(kt_unwinding_exchange(unwinding, UINT64_MAX, &unwound, &(uint64_t){ 0 }));
	for (size_t at = 0; at < unwound.count; at += kt_record_size(unwound.at + at, false)) {
		require(kt_record_decode(&layouts.given, unwound.at + at, &record, &error));
		outcome.samples += record.type == PERF_RECORD_SAMPLE;
		outcome.lost += record.type == PERF_RECORD_LOST ? record.body.count : 0;
		assert_int_equal(record.rest.size, 0);
	}
	outcome.shortened = kt_unwinding_shortened(unwinding);
	kt_unwinding_destroy(unwinding);
	return outcome;
}

static void stacks_are_cut_before_samples_are_lost(void **state)
{
	struct outcome few = flood(5000), many = flood(100000), most = flood(500000);

	assert_int_equal(few.samples, 5000);
	assert_int_equal(few.shortened, 0);
	assert_int_equal(many.samples, 100000);
	assert_at_least(many.shortened, 90000);
	assert_at_least(most.lost, 1);
	assert_int_equal(most.samples + most.lost, 500000);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		stacks_are_cut_before_samples_are_lost) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
