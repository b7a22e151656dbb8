/* What the headers that compile both to BPF and to native code ask of the compiler. */
#ifndef KT_SHARED_COMPILER_H
#define KT_SHARED_COMPILER_H

#include <stdbool.h>
#include <stdint.h>

#define KT_INLINE static inline __attribute__((always_inline))
#define KT_CACHE_LINE __attribute__((aligned(64)))
#define KT_RARELY(condition) __builtin_expect(!!(condition), 0)

/* For a word that an interrupt, another CPU or the other side of a mapping also uses. */
#define KT_READ(word) (*(const volatile __typeof__(word) *)&(word))
#define KT_WRITE(word, value) (*(volatile __typeof__(word) *)&(word) = (value))
#define KT_BARRIER() __asm__ volatile("" ::: "memory")

/* Hides a value's origin, so that a bound put on it next survives until the verifier sees it. */
#ifdef __bpf__
#define KT_OPAQUE(value) __asm__ volatile("" : "+r"(value))
#define KT_NO_UNROLL _Pragma("nounroll")
#else
#define KT_OPAQUE(value) ((void)0)
#define KT_NO_UNROLL
#endif

#define KT_NEVER ((uint64_t)INT64_MAX)

/* All ones if the top bit is set. BPF has no conditional move, and would get a branch. */
KT_INLINE uint64_t kt_sign_mask(uint64_t value)
{
	KT_OPAQUE(value);
	value = (uint64_t)((int64_t)value >> 63);
	KT_OPAQUE(value);
	return value;
}

/*
 * The kernel's fast clock can step back by a few nanoseconds when the timekeeper updates. Neither
 * time may be past KT_NEVER.
 */
KT_INLINE uint64_t kt_elapsed(uint64_t from, uint64_t to)
{
	return (to - from) & ~kt_sign_mask(to - from);
}

#endif
