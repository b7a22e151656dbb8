/* What unwinding must know of a processor. Registers go by their DWARF numbers. */
#ifndef KT_SYMBOLS_MACHINE_H
#define KT_SYMBOLS_MACHINE_H

#include <stdint.h>

#define KT_REGISTERS 33

struct kt_machine {
	uint16_t elf_machine;
	uint8_t registers;
	uint8_t sp;
	uint8_t fp;
	uint8_t link; /* The column of the return address. */
	uint8_t pc;
	uint8_t perf_numbers[KT_REGISTERS];
	uint64_t perf_mask; /* The registers to sample. */
	uint64_t address_mask; /* Above it, a return address may be signed. */
	/* The code that returns from a signal, and where it has each register, in words above sp.
	 */
	const char *signal_return;
	uint8_t signal_return_size;
	uint8_t in_signal_frame[KT_REGISTERS];
};

/* By the registers that were sampled. NULL if it is neither x86-64 nor arm64. */
const struct kt_machine *kt_machine_of(uint64_t abi, uint64_t mask);
const struct kt_machine *kt_machine_here(void);

#endif
