"""Usage: watch.py MODULE. A script for perf's module: it plants events, and prints what it sees."""

import ctypes
import importlib
import json
import os
import sys
import time

perf = importlib.import_module(sys.argv[1])
cpus, threads = perf.cpu_map(), perf.thread_map()
parts = perf.SAMPLE_TID | perf.SAMPLE_CPU | perf.SAMPLE_TIME


def watch(**attr):
    events = perf.evlist(cpus, threads)
    events.add(perf.evsel(freq=0, sample_period=1, watermark=1, wakeup_events=1, **attr))
    events.open()
    events.mmap(pages=2048)
    return events


def plant():
    if child := os.fork():
        os.waitpid(child, 0)
        return child
    ctypes.CDLL(None).prctl(15, b"planted")
    for _ in range(5):
        time.sleep(0.01)
    os.execv("/bin/true", ["true"])


def drain(events):
    assert events.poll(timeout=5000) > 0 and len(events.get_pollfd()) == len(cpus)
    return [event for cpu in cpus for event in iter(lambda: events.read_on_cpu(cpu), None)]


def describe(event):
    names = {perf.RECORD_COMM: "pid tid comm", perf.RECORD_FORK: "pid ppid tid ptid",
             perf.RECORD_EXIT: "pid ppid tid ptid",
             perf.RECORD_MMAP: "pid tid start len pgoff filename",
             perf.RECORD_SAMPLE: "common_pid prev_comm prev_pid prev_prio prev_state next_comm "
                                 "next_pid sample_period"}
    return [type(event).__name__, event.type, event.sample_cpu, event.sample_pid, event.sample_tid,
            *(getattr(event, name)
              for name in names.get(event.type, "next_prev_pid next_prev_tid").split()),
            *[repr(event)] * (event.type not in (perf.RECORD_SAMPLE, perf.RECORD_FORK,
                                                 perf.RECORD_EXIT))]


lists = [watch(type=perf.TYPE_SOFTWARE, config=perf.COUNT_SW_DUMMY, task=1, comm=1, mmap=1,
               context_switch=1, sample_type=parts),
         watch(type=perf.TYPE_TRACEPOINT, config=perf.tracepoint("sched", "sched_switch"),
               sample_type=parts | perf.SAMPLE_PERIOD | perf.SAMPLE_RAW)]
if sys.argv[2:]:
    print("watching", flush=True)
    planted = int(input())
else:
    planted = plant()
    print(planted, flush=True)
print(json.dumps([describe(event) for events in lists for event in drain(events)
                  if planted in (event.sample_pid, getattr(event, "pid", None))]))
