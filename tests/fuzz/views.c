/* Gives the commands a recording that libFuzzer made up. An input's last byte picks the command. */
#include <locale.h>
#include <sys/mman.h>

#include "base/unpack.h"
#include "cli/options.h"
#include "fuzz/library.h"

#define MOST_WORDS 16

/* tests/fuzz/seeds.py knows how many there are, with the library's ways. */
static const char *const commands[] = {
	"summary --histogram",
	"summary --json -k irq,softirq,tasklet,workqueue,sched --by comm",
	"report -S --interval 1h -n *a*",
	"latency --json --histogram --time 2.0001,9",
	"top --by process -C 0,1 --time 4.5,",
	"timehist -g -k irq,softirq,tasklet,workqueue,sched",
	"timehist -g --json --cgroup /a",
	"profile",
	"profile --format folded --by work,cpu",
	"profile --json --by comm,object -p 7",
	"profile --tree bottom-up --by data,tid,address",
	"profile --branch-stack --json --inline",
	"profile --off-cpu --interval 1h --format folded --by line",
	"profile --tree top-down --symbols *a* --exclude 7",
	"profile --diff FILE --children",
	"dump",
	"dump --json",
	"dump --stats --header",
	"export --format perf -o -",
	"storm --threshold 0.001 --histogram",
	"storm --json --threshold 0.001 --interval 1h",
	"top --by cgroup",
	"export --format html -o - --threshold 0.001 --diff FILE",
	"export --format html -o - --time 2.00005, -C 0",
	"export --format perfetto -o -",
	"export --format pprof -o - --off-cpu",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	KT_CLEANUP(cli_request_deinit) struct cli_request request = { 0 };
	KT_AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
	char line[256], *words[MOST_WORDS] = { 0 }, *rest = line;
	struct kt_error error;
	size_t choice;
	int count = 0;

	if (!size)
		return 0;
	if (!kt_write_fully(fd, data, size - 1))
		abort();
	choice = data[size - 1] % (KT_COUNT(commands) + LIBRARY_WAYS);
	if (choice >= KT_COUNT(commands)) {
		snprintf(line, sizeof(line), "/proc/self/fd/%d", fd);
		read_by_library(line, choice - KT_COUNT(commands));
		return 0;
	}
	setlocale(LC_CTYPE, "C.UTF-8");
	snprintf(line, sizeof(line), "ktoll %s -i /proc/self/fd/%d", commands[choice], fd);
	for (; rest; count++) {
		words[count] = strsep(&rest, " ");
		words[count] = strcmp(words[count], "FILE") ? words[count] : strrchr(rest, ' ') + 1;
	}
	if (!cli_parse(&request, count, words, &error))
		abort();
	request.page.out = stdout;
	request.page.width = size % 2 ? 80 : KT_NO_LIMIT;
	request.command->run(&request);
	return 0;
}
