#!/usr/bin/env python3
"""Measures what a scrape costs the exporter, and its memory while cgroups and tasks come and go."""

import argparse
import ctypes
import os
import re
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from contextlib import ExitStack
from pathlib import Path

MIB = 1024 * 1024
SCRAPE_TARGET_MS = 50
MEMORY_TARGET_MIB = 48
TASKS_A_CGROUP = 100
STEPS = 10
TABLE_FULL = 'ktoll_lost_total{cause="table_full"}'


def hierarchy() -> Path:
    """The one that ktoll bills by."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    v1 = [mount[1] for mount in mounts if mount[2] == "cgroup" and "cpu" in mount[3].split(",")]
    return Path((v1 or [mount[1] for mount in mounts if mount[2] == "cgroup2"])[0])


def new_container(top: Path) -> Path:
    """As the kubelet and containerd name it."""
    pod = f"kubepods-burstable-pod{str(uuid.uuid4()).replace('-', '_')}.slice"
    cgroup = top / pod / f"cri-containerd-{os.urandom(32).hex()}.scope"
    cgroup.mkdir(parents=True)
    return cgroup


def remove(cgroup: Path) -> None:
    for folder, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(folder)


def visit(cgroup: Path) -> None:
    """A process and its threads, which end at once, live there for a moment."""
    if child := os.fork():
        if os.waitpid(child, 0)[1]:
            sys.exit(f"cannot run threads in {cgroup}")
        return
    failed = True
    try:
        (cgroup / "cgroup.procs").write_text("0")
        libc, threads = ctypes.CDLL(None), [ctypes.c_ulong() for _ in range(TASKS_A_CGROUP - 1)]
        failed = (any(libc.pthread_create(ctypes.byref(thread), None, libc.getpid, None)
                      for thread in threads)
                  or any(libc.pthread_join(thread, None) for thread in threads))
    finally:
        os._exit(failed)


class Exporter:
    def __init__(self, stack: ExitStack, ktoll: Path) -> None:
        self.process = stack.enter_context(subprocess.Popen(
            [ktoll, "serve", "--listen", ":0"], stderr=subprocess.PIPE, text=True))
        stack.callback(self.process.terminate)
        assert self.process.stderr
        said = self.process.stderr.readline()
        self.url = (re.search(r"http://\S+", said) or sys.exit(said))[0]
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.page = ""
        # Forgets the peak of loading the programs.
        self.start_mib = self.mib("VmHWM")
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")

    def cpu_ms(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e6

    def mib(self, key: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{key}:")[1].split()[0]) / 1024

    def scrape(self) -> None:
        with self.opener.open(self.url) as reply:
            self.page = reply.read().decode()

    def value(self, series: str) -> int:
        return int(self.page.split(f"\n{series} ")[1].split()[0])


class Residents:
    """A process in each of many cgroups. They wake all at once, and so wait behind each other."""

    def __init__(self, stack: ExitStack, top: Path, count: int) -> None:
        self.processes = [stack.enter_context(subprocess.Popen(
            ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec sha256sum', new_container(top)],
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0)) for _ in range(count)]

    def stir(self) -> None:
        for process in self.processes:
            assert process.stdin
            process.stdin.write(bytes(60_000))


def time_scrapes(exporter: Exporter, residents: Residents, rounds: int) -> None:
    costs, between = [], []
    for _ in range(2 * rounds):
        start = exporter.cpu_ms()
        residents.stir()
        time.sleep(0.3)
        before = exporter.cpu_ms()
        exporter.scrape()
        costs.append(exporter.cpu_ms() - before)
        between.append(before - start)
    # The first half lets each cgroup gather its sources and neighbours.
    costs, between = costs[rounds:], between[rounds:]
    series = sum(not line.startswith("#") for line in exporter.page.splitlines())
    print(f"\na scrape of {exporter.value('ktoll_listed_cgroups')} busy cgroups: "
          f"{series} series, {len(exporter.page) / MIB:.1f} MiB; "
          f"table_full {exporter.value(TABLE_FULL)}\n"
          f"  CPU: median {statistics.median(costs):.1f} ms, most {max(costs):.1f} ms; "
          f"target {SCRAPE_TARGET_MS} ms\n"
          f"  CPU of the readings between two scrapes: median {statistics.median(between):.1f} ms\n"
          f"  resident: {exporter.mib('VmRSS'):.1f} MiB, peak {exporter.mib('VmHWM'):.1f} MiB; "
          f"target {MEMORY_TARGET_MIB} MiB", flush=True)


def churn(exporter: Exporter, residents: Residents, top: Path, cgroups: int) -> None:
    print("\nwhile others come and go beside them")
    print(f"{'cgroups':>9}{'tasks':>9}{'listed':>8}{'resident':>13}{'peak':>13}")
    for done in range(1, cgroups + 1):
        cgroup = new_container(top)
        visit(cgroup)
        remove(cgroup.parent)
        if done % max(cgroups // STEPS // 4, 1) == 0:
            residents.stir()
            exporter.scrape()
        if done % max(cgroups // STEPS, 1) == 0:
            print(f"{done:9}{done * TASKS_A_CGROUP:9}{exporter.value('ktoll_listed_cgroups'):8}"
                  f"{exporter.mib('VmRSS'):9.1f} MiB{exporter.mib('VmHWM'):9.1f} MiB", flush=True)
    print(f"  target: flat, and under {MEMORY_TARGET_MIB} MiB. Peak while loading "
          f"{exporter.start_mib:.1f} MiB; BPF tables "
          f"{exporter.value('ktoll_bpf_memory_bytes') / MIB:.1f} MiB; "
          f"table_full {exporter.value(TABLE_FULL)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--live", type=int, default=1000, help="cgroups that stay")
    parser.add_argument("--passing", type=int, default=10_000, help="cgroups that come and go")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        own = Path(tempfile.mkdtemp(prefix="ktoll-", dir=hierarchy()))
        stack.callback(remove, own)
        top = own / "kubepods-burstable.slice"
        exporter = Exporter(stack, options.build / "ktoll")
        residents = Residents(stack, top, options.live)
        time_scrapes(exporter, residents, options.rounds)
        if options.passing:
            churn(exporter, residents, top, options.passing)


if __name__ == "__main__":
    main()
