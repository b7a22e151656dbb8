/* Has the kernel name one address of its own. It is run on request, and attached to nothing. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

unsigned long long address;
char answer[640];

SEC("raw_tp")
int kt_oracle(void *context)
{
	static const char format[] = "%pS";
	unsigned long long argument = address;

	return bpf_snprintf(answer, sizeof(answer), format, &argument, sizeof(argument)) <= 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
