#include "capture/oracle.h"

#include <bpf/bpf.h>

#include "oracle.skel.h"

struct oracle_bpf *kt_oracle_open(void)
{
	return oracle_bpf__open_and_load();
}

void kt_oracle_close(struct oracle_bpf *oracle)
{
	oracle_bpf__destroy(oracle);
}

const char *kt_oracle_ask(struct oracle_bpf *oracle, const struct kt_boot *boot, uint64_t address)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	char *name = oracle->bss->answer, *offset, *module;

	oracle->bss->address = address;
	if (bpf_prog_test_run_opts(bpf_program__fd(oracle->progs.kt_oracle), &run) || run.retval)
		return NULL;
	/* It reads "function+0x0/0x40 [module]". */
	offset = strstr(name, "+0x0/");
	module = strstr(name, " [");
	if (!offset || (module && !kt_boot_has_module_at(boot, module + 1, address)))
		return NULL;
	*offset = '\0';
	return name;
}
