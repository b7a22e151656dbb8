#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "load.h"

#define BLOCK 4096
#define WORK_STRUCTS 10000

/* A socket on a free loopback port, which goes into `address`. */
static int bound_socket(int type, struct sockaddr_in *address)
{
	int fd = (int)must(socket(AF_INET, type, 0), "socket");
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET,
					 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	must(bind(fd, (struct sockaddr *)address, size), "bind");
	must(getsockname(fd, (struct sockaddr *)address, &size), "getsockname");
	return fd;
}

static int connected_socket(int type, const struct sockaddr_in *address)
{
	int fd = (int)must(socket(AF_INET, type, 0), "socket");

	must(connect(fd, (const struct sockaddr *)address, sizeof(*address)), "connect");
	return fd;
}

static void prepare_udp(int fds[4])
{
	struct sockaddr_in address;

	fds[0] = bound_socket(SOCK_DGRAM, &address);
	fds[1] = connected_socket(SOCK_DGRAM, &address);
}

static void prepare_tcp(int fds[4])
{
	struct sockaddr_in address;
	int listener = bound_socket(SOCK_STREAM, &address), on = 1;

	must(listen(listener, 1), "listen");
	fds[1] = connected_socket(SOCK_STREAM, &address);
	fds[0] = (int)must(accept(listener, NULL, NULL), "accept");
	must(setsockopt(fds[1], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "setsockopt");
}

static void send_and_receive(int fds[4])
{
	char byte = 0;

	must(write(fds[1], &byte, 1), "write");
	must(read(fds[0], &byte, 1), "read");
}

/* Nobody reads, so the socket soon drops each datagram, at the end of its way. */
static void step_flood(int fds[4])
{
	must(write(fds[1], "", 1), "write");
}

static void prepare_pipe(int fds[4])
{
	int there[2], back[2];
	char byte;

	must(pipe(there), "pipe");
	must(pipe(back), "pipe");
	if (!must(fork(), "fork")) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	fds[0] = back[0];
	fds[1] = there[1];
}

static void hand_over(int *turn, int to)
{
	__atomic_store_n(turn, to, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, turn, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void await(int *turn, int mine)
{
	while (__atomic_load_n(turn, __ATOMIC_SEQ_CST) != mine)
		syscall(SYS_futex, turn, FUTEX_WAIT_PRIVATE, !mine, NULL, NULL, 0);
}

static void *answer_futex(void *turn)
{
	for (;;) {
		await(turn, 1);
		hand_over(turn, 0);
	}
	return NULL;
}

static void prepare_futex(int fds[4])
{
	pthread_t thread;

	must(-pthread_create(&thread, NULL, answer_futex, fds), "pthread_create");
}

static void step_futex(int fds[4])
{
	hand_over(fds, 1);
	await(fds, 0);
}

static void prepare_timer(int fds[4])
{
	must(prctl(PR_SET_TIMERSLACK, 1), "prctl");
}

static void step_timer(int fds[4])
{
	nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
}

static void prepare_disk(int fds[4])
{
	fds[0] = (int)must(open("/var/tmp", O_TMPFILE | O_WRONLY, 0600), "/var/tmp");
}

static void step_disk(int fds[4])
{
	static const char block[BLOCK] = "ktoll";

	must(pwrite(fds[0], block, sizeof(block), 0), "pwrite");
	must(fdatasync(fds[0]), "fdatasync");
}

static __attribute__((noinline)) void spin_leaf(void)
{
	volatile int count = 0;

	/* A leaf that calls nothing may get no frame, and would hide its caller. */
	while (count < 100000)
		count += 1 + !__builtin_frame_address(0);
	getppid();
}

static void step_spin(int fds[4])
{
	spin_leaf();
}

static void step_fork(int fds[4])
{
	pid_t pid = (pid_t)must(fork(), "fork");

	if (!pid)
		_exit(0);
	must(waitpid(pid, NULL, 0), "waitpid");
}

static void prepare_work(int fds[4])
{
	fds[0] = (int)must(eventfd(0, 0), "eventfd");
}

/* Each waiting AIO poll has a work struct of its own, which its cancelling queues. */
static void queue_items(int fds[4], int count)
{
	struct iocb poll = { .aio_lio_opcode = IOCB_CMD_POLL,
			     .aio_fildes = fds[0],
			     .aio_buf = POLLIN };
	struct iocb *list = &poll;
	aio_context_t context = 0;

	must(syscall(SYS_io_setup, count, &context), "io_setup");
	for (int i = 0; i < count; i++)
		must(syscall(SYS_io_submit, context, 1, &list), "io_submit");
	must(syscall(SYS_io_destroy, context), "io_destroy");
}

static void step_item(int fds[4])
{
	queue_items(fds, 1);
}

static void step_work(int fds[4])
{
	queue_items(fds, WORK_STRUCTS);
}

const struct load loads[] = {
	{ "udp", "one datagram over loopback", prepare_udp, send_and_receive },
	{ "flood", "the same, with nobody to read it", prepare_udp, step_flood },
	{ "tcp", "one segment over loopback", prepare_tcp, send_and_receive },
	{ "pipe", "a round trip between two processes", prepare_pipe, send_and_receive },
	{ "futex", "a round trip between two threads", prepare_futex, step_futex },
	{ "timer", "a sleep of 20 us", prepare_timer, step_timer },
	{ "disk", "a synced write to a nameless file in /var/tmp", prepare_disk, step_disk },
	{ "spin", "100,000 turns of a loop", NULL, step_spin },
	{ "fork", "a process that ends at once", NULL, step_fork },
	{ "item", "one work item", prepare_work, step_item },
	{ "work", "10,000 work items, each with its own struct", prepare_work, step_work },
	{ 0 },
};
