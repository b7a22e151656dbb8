/* A small library for the fuzzer to start from, with a stub, an inlined call and a realigned stack.
 */
void elsewhere(void *data);

static inline __attribute__((always_inline)) void inner(int size)
{
	elsewhere(__builtin_alloca(size));
}

static __attribute__((noinline)) void aligned(int size)
{
	char room[64] __attribute__((aligned(64)));

	inner(size);
	elsewhere(room);
}

void _ZN5outer4callEi(int size)
{
	while (size--)
		aligned(size);
}
