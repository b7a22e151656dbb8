/*
 * Usage: ktoll-stacks SCENE SECONDS [SLEEP]. It spends that much CPU time under known stacks, and
 * then sleeps. Tests build it in many ways, and with -DLEAF=name to tell two builds apart.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef LEAF
#define LEAF leaf
#endif

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* After a call, it keeps that from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
#define STEPS 100000L
#define DEPTH 60
#define PAGES 3000

static double seconds, starting;

static double read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int goes_on(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID) < starting + seconds;
}

static inline __attribute__((always_inline)) void inlined_loop(long steps)
{
	for (volatile long i = 0; i < steps; i++) /* The hot line. */
		;
}

static FRAME void LEAF(long steps)
{
	inlined_loop(steps); /* Its call. */
}

#define CALLER(name, ...)            \
	static FRAME void name(void) \
	{                            \
		__VA_ARGS__;         \
		STAY();              \
	}

CALLER(sixty, LEAF(6 * STEPS))
CALLER(thirty, LEAF(3 * STEPS))
CALLER(ten, LEAF(STEPS))
CALLER(split, while (goes_on()) sixty(), thirty(), ten())
CALLER(clocks, for (int i = 0; i < 10000; i++) read_clock(CLOCK_MONOTONIC))
CALLER(vdso, while (goes_on()) clocks())

static FRAME void handler(int number)
{
	ten();
	STAY();
}

static FRAME void signals(void)
{
	signal(SIGUSR1, handler);
	while (goes_on())
		raise(SIGUSR1);
	STAY();
}

CALLER(in_child, split())
/* On arm64 the kernel may copy only those pages of a stack that a child has touched. */
static FRAME void touch_stack(void)
{
	for (volatile char *at = __builtin_frame_address(0); at < *environ; at += 16)
		(void)*at;
}

CALLER(forks, if (fork()) wait(NULL); else touch_stack(), in_child())

/* The kernel's copy of the stack stops at a page that is not there. */
static FRAME void hole(void)
{
	size_t page = getpagesize();
	char room[2 * page];

	madvise(room + -(uintptr_t)room % page, page, MADV_DONTNEED);
	split();
	STAY();
}

static FRAME void library(void)
{
	void *handle = dlopen("libm.so.6", RTLD_NOW);
	double (*function)(double) = handle ? (double (*)(double))dlsym(handle, "tgamma") : NULL;

	while (function && goes_on())
		for (int i = 0; i < 10000; i++)
			function(i / 100.0 + 0.5);
	STAY();
}

static FRAME void recurse(int depth, void (*bottom)(void))
{
	volatile char room[256];

	room[0] = room[255] = 0;
	if (depth)
		recurse(depth - 1, bottom);
	else
		bottom();
	room[1] = room[0];
}

/* By lot, or a sampler's period could fall in step with the turns. */
#define SOME_DEPTH (DEPTH * (int)(random() % 2))

/* The two are alike down to the size of their frames, and differ only at both ends. */
CALLER(under_left, ten())
CALLER(under_right, ten())
CALLER(left, recurse(SOME_DEPTH, under_left))
CALLER(right, recurse(SOME_DEPTH, under_right))
CALLER(deep, while (goes_on()) left(), right())

CALLER(long_nap, usleep((useconds_t)(seconds * 1e6)))
CALLER(short_naps, for (int i = 0; i < 10; i++) usleep((useconds_t)(seconds * 1e6 / 20)))
CALLER(naps, long_nap(); short_naps(); split())

static FRAME void *in_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	split();
	STAY();
	return NULL;
}

static FRAME void threads(void)
{
	pthread_t first, second;

	pthread_create(&first, NULL, in_thread, "first");
	pthread_create(&second, NULL, in_thread, "second");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

static FRAME void orphan(void)
{
	pthread_create(&(pthread_t){ 0 }, NULL, in_thread, "orphan");
	pthread_exit(NULL);
}

static FRAME void faults(void)
{
	size_t page = getpagesize();
	int fd = memfd_create("planted", 0);
	volatile char *bytes = ftruncate(fd, (off_t)(PAGES * page)) ?
				       NULL :
				       mmap(NULL, PAGES * page, PROT_WRITE, MAP_SHARED, fd, 0);

	for (size_t i = 0; bytes && i < PAGES; i++)
		bytes[i * page] = 1;
}

/* It sets up a frame, and counts its argument down. */
#ifdef __aarch64__
static const uint32_t loop[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#endif

static char *compile(void)
{
	char *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	return code;
}

static FRAME void run_compiled(char *code)
{
	while (goes_on())
		((void (*)(long))code)(10 * STEPS);
	STAY();
}

static FILE *create(const char *format)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), format, getpid());
	file = fopen(path, "w+");
	if (!file)
		err(1, "%s", path);
	return file;
}

static FRAME void perf_map(void)
{
	FILE *map = create("/tmp/perf-%d.map");
	char *code = compile();

	fprintf(map, "%lx %zx JS:compiled loop\n", (unsigned long)code, sizeof(loop));
	fclose(map);
	run_compiled(code);
	STAY();
}

static void dump_function(FILE *dump, char *code, const char name[8])
{
	uint32_t head[] = { 0, 56 + 8 + sizeof(loop) };
	uint64_t body[] = { (uint64_t)(read_clock(CLOCK_MONOTONIC) * 1e9),
			    getpid(),
			    (uintptr_t)code,
			    (uintptr_t)code,
			    sizeof(loop),
			    *name };

	fwrite(head, sizeof(head), 1, dump);
	fwrite(body, sizeof(body), 1, dump);
	fwrite(name, 8, 1, dump);
	fwrite(code, sizeof(loop), 1, dump);
}

/* Two functions have one address, each for half of the time. The dump is written late. */
static FRAME void jitdump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	FILE *dump = create("jit-%d.dump");
	char *code = compile();

	fwrite(header, sizeof(header), 1, dump);
	fflush(dump);
	if (mmap(NULL, sizeof(header), PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) ==
	    MAP_FAILED)
		err(1, "mmap");
	seconds /= 2;
	dump_function(dump, code, "earlier");
	run_compiled(code);
	seconds *= 2;
	dump_function(dump, code, "renewed");
	run_compiled(code);
	fclose(dump);
}

int main(int argc, char **argv)
{
#define SCENE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(split),   SCENE(vdso),   SCENE(signals),  SCENE(forks),
		       SCENE(library), SCENE(deep),   SCENE(naps),     SCENE(threads),
		       SCENE(orphan),  SCENE(faults), SCENE(perf_map), SCENE(jitdump),
		       SCENE(hole) };

	for (size_t i = 0; argc >= 3 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (!strcmp(argv[1], scenes[i].name)) {
			seconds = strtod(argv[2], NULL);
			starting = read_clock(CLOCK_THREAD_CPUTIME_ID);
			scenes[i].play();
			if (argc > 3)
				usleep((useconds_t)(strtod(argv[3], NULL) * 1e6));
			return 0;
		}
	errx(2, "give a scene and its seconds");
}
