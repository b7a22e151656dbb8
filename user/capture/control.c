#include "capture/control.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/planted.h"
#include "base/util.h"

static bool open_end(int *fd, bool is_fifo, const char *name, struct kt_error *error)
{
	struct kt_error why;
	struct stat status;
	char *end;
	long number = strtol(name, &end, 10);

	if (!is_fifo) {
		*fd = end > name && !*end && number <= INT_MAX ?
			      fcntl((int)number, F_DUPFD_CLOEXEC, 0) :
			      -1;
		return *fd >= 0 || kt_fail(error, "'%s' is not an open descriptor", name);
	}
	if (stat(name, &status) || !S_ISFIFO(status.st_mode))
		return kt_fail(error, "%.200s is not a FIFO; make it with mkfifo", name);
	/* With a writer of our own, it does not end when one of the user's does. */
	*fd = kt_open_unplanted(name, O_RDWR | O_NONBLOCK, &why);
	if (*fd < 0)
		return kt_fail(error, "cannot open %.150s: %.300s", name, why.text);
	return (!fstat(*fd, &status) && S_ISFIFO(status.st_mode)) ||
	       kt_fail(error, "%.200s is no longer a FIFO", name);
}

bool kt_control_open(struct kt_control *control, const char *where, struct kt_error *error)
{
	KT_AUTO_FREE char *copy = strdup(where);
	bool is_fifo = !strncmp(where, "fifo:", 5);
	char *rest = copy;

	if (!copy)
		return kt_no_memory(error);
	if (!is_fifo && strncmp(where, "fd:", 3) != 0)
		return kt_fail(error, "--control: give fifo:ORDERS[,ACKS] or fd:ORDERS[,ACKS]");
	strsep(&rest, ":");
	return open_end(&control->fd, is_fifo, strsep(&rest, ","), error) &&
	       (!rest || open_end(&control->ack_fd, is_fifo, rest, error));
}

void kt_control_close(struct kt_control *control)
{
	kt_close_at(&control->fd);
	kt_close_at(&control->ack_fd);
}

static enum kt_order_kind order_of(const char *line)
{
	static const struct {
		const char *word;
		enum kt_order_kind kind;
	} orders[] = {
		{ "", KT_NO_ORDER },	       { "enable", KT_ORDER_RESUME },
		{ "start", KT_ORDER_RESUME },  { "resume", KT_ORDER_RESUME },
		{ "disable", KT_ORDER_PAUSE }, { "pause", KT_ORDER_PAUSE },
		{ "stop", KT_ORDER_STOP },     { "ping", KT_ORDER_PING },
	};

	for (size_t i = 0; i < KT_COUNT(orders); i++)
		if (!strcasecmp(line, orders[i].word))
			return orders[i].kind;
	return KT_ORDER_UNKNOWN;
}

static bool is_ready(int fd, short what)
{
	return poll(&(struct pollfd){ fd, what }, 1, 0) > 0;
}

/* As for perf, an order may also end where its writer stops, or with a NUL. */
enum kt_order_kind kt_control_next(struct kt_control *control)
{
	size_t length = 0;

	for (int left = PIPE_BUF; left && is_ready(control->fd, POLLIN); left--) {
		char letter;

		if (read(control->fd, &letter, 1) != 1) {
			close(control->fd);
			control->fd = -1;
		} else if (length && (letter == '\n' || !letter)) {
			break;
		} else if (!strchr(" \t\r\n", letter) && length < sizeof(control->line) - 1) {
			control->line[length++] = letter;
		}
	}
	control->line[length] = '\0';
	return order_of(control->line);
}

void kt_control_acknowledge(const struct kt_control *control)
{
	if (is_ready(control->ack_fd, POLLOUT))
		(void)!write(control->ack_fd, "ack\n", 4);
}
