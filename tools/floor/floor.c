/* Keeps the programs of floor.bpf.c attached until a signal comes. */
#include <err.h>
#include <signal.h>
#include <unistd.h>

#include "floor.skel.h"

int main(void)
{
	struct floor_bpf *bpf = floor_bpf__open_and_load();

	if (!bpf || floor_bpf__attach(bpf))
		err(1, "cannot attach");
	signal(SIGINT, SIG_DFL);
	pause();
	floor_bpf__destroy(bpf);
	return 0;
}
