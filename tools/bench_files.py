#!/usr/bin/env python3
"""Times the views on recordings, beside perf on its own recording of the same load."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MIB = 1024 * 1024
# Each datagram is three events.
STORM_STEPS = 1_330_000
VIEWS = {"report": "kwork report", "latency": "kwork latency", "top": "kwork top",
         "timehist": "kwork timehist", "summary": "kwork report", "dump": "script",
         "timehist --json": "kwork timehist", "dump --json": "script"}
# perf kwork's recording has no samples, and perf has nothing like the rest.
OWN_VIEWS = ["storm", "profile", "profile --format folded", "profile --tree top-down",
             "top --by cgroup", "top --json", "export --format html -o -",
             "export --format perfetto -o -", "export --format pprof -o -",
             "export --format perf -o -"]
# Other people's programs, as shell commands. $0 is an empty folder.
PROGRAMS = {
    "build": f"make -sC {Path(__file__).resolve().parents[1]} -j8 BUILD=$0 CFLAGS=-O0 $0/core.a; "
             "rm -r $0/*",
    "fio": "fio --name=a --directory=$0 --rw=randrw --direct=1 --size=64M --ioengine=libaio "
           "--iodepth=16 --runtime=4 --time_based --unlink=1",
    "iperf3": "unshare -n sh -c 'ip link set lo up; iperf3 -s1 & sleep 0.3; "
              "iperf3 -c 127.0.0.1 -t 4 -l 8K -N; wait'",
    "stress-ng": "stress-ng --fork 1 --switch 1 --timer 1 --timer-freq 5000 --temp-path $0 -t 4",
    "threads": "/usr/bin/python3 -c 'import threading, time\nfor _ in range(10000): "
               "threading.Thread(target=lambda: [time.sleep(1) for _ in range(4)]).start()'",
}


def privately(argv: list[str]) -> list[str]:
    """perf mounts tracefs if it is missing."""
    return ["unshare", "-m", *argv]


def quietly(argv: list[str]) -> None:
    subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def best(argv: list[str], rounds: int) -> tuple[float, float]:
    """The least time in seconds, and the peak memory in MiB."""
    times = []
    with tempfile.NamedTemporaryFile("r") as memory:
        for _ in range(rounds):
            start = time.monotonic()
            quietly(["time", "-o", memory.name, "-f", "%M", *argv])
            times.append(time.monotonic() - start)
        return min(times), int(memory.read()) / 1024


class Bench:
    def __init__(self, build: Path, perf: str, folder: Path, rounds: int) -> None:
        self.ktoll, self.load = str(build / "ktoll"), str(build / "ktoll-load")
        self.perf, self.folder, self.rounds = perf, folder, rounds

    def record(self, tool: str, load: list[str]) -> str:
        path = self.folder / f"{tool.replace(' ', '')}.data"
        path.unlink(missing_ok=True)
        recorder = [self.ktoll, "record"] if tool == "ktoll" else privately(
            [self.perf, "kwork", "-k", "irq,softirq,workqueue,sched", "record", *tool.split()[1:]])
        quietly([*recorder, "-o", str(path), "--", *load])
        return str(path)

    def describe(self, tool: str, path: str) -> None:
        def ask(*words: str) -> str:
            return subprocess.check_output([self.ktoll, *words, "--json", "-i", path], text=True,
                                           stderr=subprocess.DEVNULL)

        spans = sum(row["count"] for row in json.loads(ask("report"))["rows"])
        lost = {cause: n for cause, n in json.loads(ask("report"))["lost"].items() if n}
        print(f"  {tool:<8}{Path(path).stat().st_size / MIB:8.1f} MiB, {spans} spans, lost {lost}")

    def ours(self, view: str, path: str) -> tuple[float, float]:
        return best([self.ktoll, *view.split(), "-i", path], self.rounds)

    def compare(self, title: str, load: list[str]) -> None:
        print(f"\n{title}; ktoll's file may be no larger than perf -z's")
        files = {tool: self.record(tool, load) for tool in ("perf", "perf -z", "ktoll")}
        for tool, path in files.items():
            self.describe(tool, path)
        print(f"  {'':<16}{'perf':>9}{'ktoll on perf.data':>28}{'on -z':>9}{'on its own':>26}")
        peers: dict[str, float] = {}
        for view, peer_view in VIEWS.items():
            if peer_view not in peers:
                argv = privately([self.perf, *peer_view.split(), "-i", files["perf"]])
                peers[peer_view] = best(argv, min(self.rounds, 3))[0]
            peer, packed = peers[peer_view], self.ours(view, files["perf -z"])[0]
            cells = [f"{seconds:8.3f} s {peer / seconds:5.1f}x {mib:5.0f} MiB"
                     for seconds, mib in (self.ours(view, files[of]) for of in ("perf", "ktoll"))]
            print(f"  {view:<16}{peer:7.2f} s {cells[0]}{packed:7.3f} s{cells[1]}", flush=True)
        for view in OWN_VIEWS:
            seconds, mib = self.ours(view, files["ktoll"])
            print(f"  {view:<61}{seconds:8.3f} s {mib:12.0f} MiB", flush=True)
        print("  targets: 5x on perf's file and 10x on ktoll's; dump 10x; 64 MiB")

    def start_up(self) -> None:
        print("\nstarting and stopping; targets: 0.3 s to record, and 0.02 s for a view")
        own, perfs = self.record("ktoll", ["true"]), self.record("perf", ["true"])
        for ours, theirs in ((f"record -o {own} -- true", f"kwork record -o {perfs} -- true"),
                             ("stat -- true", "stat -- true"),
                             ("stat -k none -- true", "stat -- true"), ("list", "list"),
                             *((f"{view} -i {own}", f"{VIEWS.get(view, 'report')} -i {perfs}")
                               for view in (*VIEWS, "profile"))):
            seconds = best([self.ktoll, *ours.split()], self.rounds)[0]
            peer = best(privately([self.perf, *theirs.split()]), 3)[0]
            print(f"  {ours.split(' /')[0]:<20}{seconds:7.3f} s; perf {peer:6.3f} s", flush=True)

    def grow(self, load: list[str]) -> None:
        print("\nthe storm at ten times the size")
        for tool in "perf", "ktoll":
            path = self.record(tool, load)
            self.describe(tool, path)
            for view in "report", "timehist", "dump":
                seconds, mib = self.ours(view, path)
                print(f"    {view:<14}{seconds:7.3f} s {mib:5.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--perf", default="perf")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("loads", nargs="*", default=["start", "storm", "mix", *PROGRAMS, "large"])
    options = parser.parse_args()
    if not shutil.which(options.perf) or b"top" not in subprocess.run(
            privately([options.perf, "kwork"]), stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT).stdout:
        print(f"skipped: '{options.perf}' has no kwork top; give --perf one of 6.7 or later")
        sys.exit()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        bench = Bench(options.build.resolve(), options.perf, Path(folder), options.rounds)
        storm = ["taskset", "-c", "1", bench.load, "udp"]
        if "start" in options.loads:
            bench.start_up()
        if "storm" in options.loads:
            bench.compare("a softirq storm of 4 million events", [*storm, f"{STORM_STEPS}x"])
        if "mix" in options.loads:
            bench.compare("ten seconds of every kind of load", [bench.load, "mix", "10"])
        for name, script in PROGRAMS.items():
            if name in options.loads:
                bench.compare(name, ["sh", "-c", script, tempfile.mkdtemp(dir=folder)])
        if "large" in options.loads:
            bench.grow([*storm, f"{10 * STORM_STEPS}x"])


if __name__ == "__main__":
    main()
