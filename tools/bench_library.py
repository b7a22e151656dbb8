#!/usr/bin/env python3
"""Times the library and the Python module, beside perf script and perf's own module."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from bench_files import STORM_STEPS, best, privately, quietly

PYTHON = "/usr/bin/python3"
EVENTS = ("irq:softirq_raise", "irq:softirq_entry", "irq:softirq_exit")
OURS = """
import sys, ktoll
count = total = 0
for e in ktoll.open(sys.argv[1]):
    if e.name in %r:
        count += 1
        total += e.vec
print(count, total)
""" % set(EVENTS)
# Handlers with named arguments are the quickest kind that perf has.
THEIRS = """
count = total = 0
def take(name, context, cpu, secs, nsecs, pid, comm, callchain, vec):
    global count, total
    count += 1
    total += vec
irq__softirq_raise = irq__softirq_entry = irq__softirq_exit = take
def trace_end():
    print(count, total)
"""
DRAIN = """
import importlib, os, sys, time
perf = importlib.import_module(sys.argv[1])
os.sched_setaffinity(0, [0])
cpus = perf.cpu_map("0")
events = perf.evlist(cpus, perf.thread_map(os.getpid()))
events.add(perf.evsel(type=perf.TYPE_TRACEPOINT, freq=0, sample_period=1,
                      config=perf.tracepoint("syscalls", "sys_enter_getsid"),
                      sample_type=perf.SAMPLE_TID | perf.SAMPLE_TIME | perf.SAMPLE_RAW))
events.open()
events.mmap(pages=4096)
def rate(read):
    for _ in range(250000):
        os.getsid(0)
    start = time.perf_counter()
    while event := read(0):
        event.%s
    return 250000 / (time.perf_counter() - start)
print(max(rate(events.read_on_cpu) for _ in range(9)))
"""
FRAME = """
import sys, time, pandas, ktoll
start = time.perf_counter()
frame = ktoll.spans(sys.argv[1]).to_pandas()
print(f"{len(frame)} spans into pandas in {time.perf_counter() - start:.2f} s")
"""


def output(argv: list[str]) -> str:
    return subprocess.check_output(argv, text=True, stderr=subprocess.DEVNULL).strip()


def read_file(build: Path, folder: Path) -> None:
    path, own, script = str(folder / "perf.data"), str(folder / "own.data"), folder / "theirs.py"
    storm = ["--", "taskset", "-c", "1", str(build / "ktoll-load"), "udp", f"{STORM_STEPS}x"]
    quietly(privately(["perf", "record", "-aR", "-m", "1024", "-c", "1", "-e",
                       ",".join(EVENTS), "-o", path, *storm]))
    quietly([str(build / "ktoll"), "record", "-o", own, *storm])
    script.write_text(THEIRS)
    readers = {"perf script -s": privately(["perf", "script", "-s", str(script), "-i"]),
               "Python": [PYTHON, "-c", OURS], "C": [str(build / "ktoll-reading")]}
    print("million events a second; targets: C 20, and Python 5 times perf script")
    for title, file in ("perf's file", path), ("ktoll's", own):
        answers = set()
        for name, argv in list(readers.items())[file == own:]:
            answers.add(answer := output([*argv, file]))
            seconds, mib = best([*argv, file], 1 if name.startswith("perf") else 5)
            print(f"  {title:<13}{name:<16}{int(answer.split()[0]) / seconds / 1e6:6.2f}"
                  f"{mib:6.0f} MiB", flush=True)
        if len(answers) > 1:
            raise SystemExit(f"the readers disagree: {answers}")
    print(f"  {output([PYTHON, '-c', FRAME, own])}")


def drain_ring() -> None:
    mounted = privately(["sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "sh"])
    print("million events a second from a full ring; target: twice perf's module")
    for title, name in ("a tracepoint's field", "pid"), ("sample_tid", "sample_tid"):
        theirs, ours = (float(output([*mounted, PYTHON, "-c", DRAIN % name, module])) / 1e6
                        for module in ("perf", "ktoll"))
        print(f"  {title:<22}perf {theirs:5.2f}, ktoll {ours:5.2f}: {ours / theirs:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    build = parser.parse_args().build.resolve()
    os.environ["PYTHONPATH"] = str(build / "python")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        read_file(build, Path(folder))
    drain_ring()


if __name__ == "__main__":
    main()
