/* Runs a load for a time or a number of steps, and prints what it measured of itself as JSON. */
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/util.h"
#include "load.h"

#define CHUNKS 100
#define LONGEST_S 600

long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static uint64_t cpu_time(void)
{
	return kt_clock(CLOCK_THREAD_CPUTIME_ID);
}

static int by_value(const void *a, const void *b)
{
	return KT_ORDER(*(const double *)a, *(const double *)b);
}

static const struct load *find_load(const char *name)
{
	for (const struct load *load = loads; load->name; load++)
		if (!strcmp(load->name, name))
			return load;
	errx(2, "there is no load '%s'", name);
}

/* It runs for `ns`, or if that is 0 for `steps`. The cost of a step is the median of the chunks. */
static __attribute__((noinline)) void run(const struct load *load, uint64_t ns, uint64_t steps,
					  bool report)
{
	static int fds[4];
	uint64_t start, cpu_start, done = 0, batch = 1, now;
	double costs[CHUNKS];
	size_t chunks = 0;

	prctl(PR_SET_NAME, load->name);
	if (load->prepare)
		load->prepare(fds);
	cpu_start = cpu_time();
	now = start = kt_now();
	while (chunks < CHUNKS && (ns ? now < start + ns : done < steps)) {
		uint64_t began = now, first = done;

		do {
			for (uint64_t i = 0; i < batch; i++)
				load->step(fds);
			done += batch;
			now = kt_now();
		} while (ns ? now < start + ns * (chunks + 1) / CHUNKS :
			      done < steps * (chunks + 1) / CHUNKS);
		costs[chunks] = (double)(now - began) / (double)(done - first);
		if (ns)
			batch = 1 + (uint64_t)(100 * KT_US / costs[chunks]);
		chunks++;
	}
	qsort(costs, chunks, sizeof(*costs), by_value);
	if (report)
		printf("{\"tid\":%d,\"steps\":%" PRIu64 ",\"step_ns\":%.1f,\"start_ns\":%" PRIu64
		       ",\"wall_ns\":%" PRIu64 ",\"cpu_ns\":%" PRIu64 ",\"life_cpu_ns\":%" PRIu64
		       "}\n",
		       gettid(), done, costs[chunks / 2], start, now - start,
		       cpu_time() - cpu_start, cpu_time());
}

static void mix(uint64_t ns)
{
	static const char *const names[] = { "udp", "timer", "disk" };

	for (size_t i = 0; i < KT_COUNT(names); i++)
		if (!must(fork(), "fork")) {
			run(find_load(names[i]), ns, 0, false);
			_exit(0);
		}
	while (wait(NULL) > 0)
		;
}

int main(int argc, char **argv)
{
	char *unit = "";
	double amount = argc == 3 ? strtod(argv[2], &unit) : 0;
	bool counted = !strcmp(unit, "x");
	uint64_t ns = counted ? 0 : (uint64_t)(MIN(MAX(amount, 0), LONGEST_S) * KT_SECOND);

	if (counted ? amount < 1 : !ns || *unit) {
		fputs("Usage: ktoll-load LOAD SECONDS\n       ktoll-load LOAD STEPSx\n\n", stderr);
		for (const struct load *load = loads; load->name; load++)
			fprintf(stderr, "  %-7seach step is %s\n", load->name, load->step_is);
		fputs("  mix    udp, timer and disk at once, for SECONDS\n", stderr);
		return 2;
	}
	if (ns && !strcmp(argv[1], "mix"))
		mix(ns);
	else
		run(find_load(argv[1]), ns, (uint64_t)amount, true);
	return 0;
}
