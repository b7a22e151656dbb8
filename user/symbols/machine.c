#include "symbols/machine.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <stddef.h>

static const struct kt_machine x86_64 = {
	.elf_machine = EM_X86_64,
	.registers = 17,
	.sp = 7,
	.fp = 6,
	.link = 16,
	.pc = 16,
	/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip */
	.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.perf_mask = 0xff0fff,
	.address_mask = UINT64_MAX,
	/* mov $15, %rax; syscall */
	.signal_return = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05",
	.signal_return_size = 9,
	.in_signal_frame = { 18, 17, 19, 16, 14, 13, 15, 20, 5, 6, 7, 8, 9, 10, 11, 12, 21 },
};

#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
#define ALL_FROM(n)                                                                             \
	{                                                                                       \
		EIGHT_FROM(n), EIGHT_FROM((n) + 8), EIGHT_FROM((n) + 16), EIGHT_FROM((n) + 24), \
			(n) + 32                                                                \
	}

static const struct kt_machine arm64 = {
	.elf_machine = EM_AARCH64,
	.registers = 33,
	.sp = 31,
	.fp = 29,
	.link = 30,
	.pc = 32,
	.perf_numbers = ALL_FROM(0),
	.perf_mask = (1ULL << 33) - 1,
	.address_mask = (1ULL << 48) - 1,
	/* mov x8, 139; svc 0 */
	.signal_return = "\x68\x11\x80\xd2\x01\0\0\xd4",
	.signal_return_size = 8,
	/* After the siginfo, the head of the ucontext, and the fault's address. */
	.in_signal_frame = ALL_FROM((128 + 176 + 8) / 8),
};

const struct kt_machine *kt_machine_of(uint64_t abi, uint64_t mask)
{
	const uint64_t vector_length = 1ULL << 46;

	if (abi != PERF_SAMPLE_REGS_ABI_64)
		return NULL;
	if ((mask & ~vector_length) == arm64.perf_mask)
		return &arm64;
	/* sp and ip, and none of the segment registers that a 64-bit kernel refuses. */
	return (mask & 0x180) == 0x180 && !(mask & ~x86_64.perf_mask) ? &x86_64 : NULL;
}

const struct kt_machine *kt_machine_here(void)
{
#ifdef __aarch64__
	return &arm64;
#else
	return &x86_64;
#endif
}
