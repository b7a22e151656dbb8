/* Orders from outside, a line each, as perf's --control takes them. */
#ifndef KT_CAPTURE_CONTROL_H
#define KT_CAPTURE_CONTROL_H

#include "base/error.h"

enum kt_order_kind {
	KT_NO_ORDER,
	KT_ORDER_RESUME,
	KT_ORDER_PAUSE,
	KT_ORDER_STOP,
	KT_ORDER_PING,
	KT_ORDER_UNKNOWN
};

struct kt_control {
	int fd; /* Either is -1 if there is none. */
	int ack_fd;
	char line[64];
};

#define KT_NO_CONTROL ((struct kt_control){ .fd = -1, .ack_fd = -1 })

/* `where` is fifo:ORDERS[,ACKS] or fd:ORDERS[,ACKS]. */
bool kt_control_open(struct kt_control *control, const char *where, struct kt_error *error);
void kt_control_close(struct kt_control *control);

/* It never waits. An order's text stays in `line` until the next call. */
enum kt_order_kind kt_control_next(struct kt_control *control);
/* Once an order has been carried out. */
void kt_control_acknowledge(const struct kt_control *control);

#endif
