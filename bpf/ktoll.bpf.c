/* One object holds every program, so that they share their maps. User space picks which to load. */
#include "causes.h"
#include "census.h"
#include "irq.h"
#include "sched.h"
#include "softirq.h"
#include "workqueue.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
