#!/usr/bin/env python3
"""Measures what ktoll and its peers add to each step of a load, side by side.

The load is pinned to one CPU and the tracer to another. Traced and untraced runs alternate, and a
figure is the median of the rounds' differences.
"""

import argparse
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# Other people's programs, which run for a second, and what finds their steps in a second.
PROGRAMS = {
    "fio": ("fio --name=a --directory=/var/tmp --filename=ktoll-bench.fio --rw=randread --direct=1 "
            "--size=16M --runtime=1 --time_based --unlink=1 --output-format=json",
            r'"iops" : ([\d.]+)'),
    "iperf3": ("unshare -n sh -c 'ip link set lo up; iperf3 -s1 >/dev/null & sleep 0.2; "
               "iperf3 -c 127.0.0.1 -t 1 -l 1K -N -f K'", r"(\d+) KBytes/sec.*sender"),
    "stress-ng": ("stress-ng --sem 1 --temp-path /var/tmp -t 1 --metrics-brief 2>&1",
                  r"\] sem(?: +\S+){4} +([\d.]+)"),
}
LOADS = ["udp", "pipe", "tcp", "futex", "timer", *PROGRAMS]
LOAD_CPU, TRACER_CPU = "1", "0"
MIB = 1024 * 1024
NOISE = 0.03


@dataclass
class Tracer:
    name: str
    argv: list[str]


@dataclass
class Target:
    ours: str
    peer: str
    ratio: float


TARGETS = [
    Target("ktoll report", "perf kwork report", 0.5),
    Target("ktoll top", "runqlat", 0.4),
    Target("ktoll serve", "perf kwork report", 0.55),
    Target("ktoll serve", "runqlat", 0.45),
    Target("ktoll report", "floor", 1.15),
    Target("ktoll record", "perf kwork record", 0.2),
]


def step_ns(build: Path, load: str, seconds: float) -> float:
    if load in PROGRAMS:
        said = subprocess.check_output(["taskset", "-c", LOAD_CPU, "sh", "-c", PROGRAMS[load][0]])
        return 1e9 / float(re.findall(PROGRAMS[load][1], said.decode())[0])
    argv = ["taskset", "-c", LOAD_CPU, str(build / "ktoll-load"), load, str(seconds)]
    return float(json.loads(subprocess.check_output(argv))["step_ns"])


def count_links(pid: int) -> int:
    """The BPF links and perf events that a process holds."""
    count = 0
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        try:
            count += any(kind in os.readlink(fd) for kind in ("bpf_link", "perf_event"))
        except FileNotFoundError:
            pass
    return count


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


@dataclass
class Run:
    step_ns: float
    cpu_share: float
    peak_rss: int
    output: bytes


def traced(tracer: Tracer, build: Path, load: str, seconds: float) -> Run:
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen(["taskset", "-c", TRACER_CPU, *tracer.argv], stdout=out,
                                 stderr=subprocess.DEVNULL)
        try:
            links = 0
            while not links or links != count_links(child.pid):
                links = count_links(child.pid)
                time.sleep(0.15)
                if child.poll() is not None:
                    sys.exit(f"{tracer.name} does not run here: {' '.join(tracer.argv)}")
            before, start = cpu_seconds(child.pid), time.monotonic()
            cost = step_ns(build, load, seconds)
            share = (cpu_seconds(child.pid) - before) / (time.monotonic() - start)
        finally:
            child.send_signal(signal.SIGINT)
        _, _, usage = os.wait4(child.pid, 0)
        out.seek(0)
        return Run(cost, share, usage.ru_maxrss * 1024, out.read())


def find_tracers(build: Path, perf: str, folder: str) -> list[Tracer]:
    ktoll = str(build / "ktoll")
    tracers = [Tracer(f"ktoll {view}", [ktoll, view, "-b", "--json"])
               for view in ("report", "top", "summary", "storm")]
    tracers.append(Tracer("ktoll serve", [ktoll, "serve", "--listen", "127.0.0.1:0"]))
    tracers.append(Tracer("ktoll record", [ktoll, "record", "-o", f"{folder}/ktoll.data"]))
    tracers.append(Tracer("floor", [str(build / "ktoll-floor")]))
    # perf needs tracefs, which is mounted where only it can see it.
    script = 'mount -t tracefs none /sys/kernel/tracing; exec "$0" kwork "$@"'
    kwork = ["unshare", "-m", "sh", "-c", script, perf]
    if shutil.which(perf) and b"--use-bpf" in subprocess.run(
            [*kwork, "report", "-h"], stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT).stdout:
        tracers.append(Tracer("perf kwork report", [*kwork, "report", "-b"]))
        tracers.append(Tracer("perf kwork record", [
            *kwork, "-k", "irq,softirq,workqueue,sched", "record", "-o", f"{folder}/perf.data"]))
    else:
        print(f"skipped: '{perf}' has no kwork -b; give --perf one built with BPF skeletons")
    runqlat = shutil.which("runqlat", path=os.environ["PATH"] + ":/usr/sbin")
    if runqlat:
        tracers.append(Tracer("runqlat", [runqlat]))
    else:
        print("skipped: runqlat, of libbpf-tools, is not installed")
    return tracers


def measure(tracers: list[Tracer], build: Path, load: str, rounds: int, seconds: float) -> None:
    added: dict[str, list[float]] = {tracer.name: [] for tracer in tracers}
    summaries: list[Run] = []
    bare = [step_ns(build, load, seconds)]
    for _ in range(rounds):
        for tracer in tracers:
            run = traced(tracer, build, load, seconds)
            bare.append(step_ns(build, load, seconds))
            added[tracer.name].append(run.step_ns - (bare[-2] + bare[-1]) / 2)
            if tracer.name == "ktoll summary":
                summaries.append(run)
    cost = {name: statistics.median(values) for name, values in added.items()}
    print(f"\n{load}: {statistics.median(bare):.0f} ns a step untraced")
    for name, ns in cost.items():
        print(f"  {name:<20}{ns:+7.0f} ns")
    for target in TARGETS:
        # Below that, the peer has no probe in the load's path, or noise hides it.
        if target.ours in cost and cost.get(target.peer, 0) > NOISE * statistics.median(bare):
            ratio = cost[target.ours] / cost[target.peer]
            print(f"  {target.ours} / {target.peer}: {ratio:.2f} (target {target.ratio})")
    if summaries:
        losses = [json.loads(run.output)["lost"] for run in summaries]
        lost = {cause: sum(loss[cause] for loss in losses) for cause in losses[0]}
        print(f"  summary's reader: {max(run.cpu_share for run in summaries):.1%} of a CPU "
              f"(target 15%), {max(run.peak_rss for run in summaries) / MIB:.0f} MiB (target 48), "
              f"lost {({cause: count for cause, count in lost.items() if count})}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--perf", default="perf")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--only", help="tracers whose names hold one of these words: top,runqlat")
    parser.add_argument("loads", nargs="*", default=LOADS)
    options = parser.parse_args()
    build = options.build.resolve()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        tracers = [tracer for tracer in find_tracers(build, options.perf, folder)
                   if any(word in tracer.name for word in (options.only or "").split(","))]
        for load in options.loads:
            measure(tracers, build, load, options.rounds, options.seconds)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
