#!/usr/bin/env python3
"""Runs every live command at once under stress-ng, while more are started and killed at random.

Each must end well, with counts that the kernel's bear out unless it tells of loss, and with flat
memory. Nothing may stay attached.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

# A page of all that ever ran must grow with the forks, so these print pages as they go.
COMMANDS = [
    *(f"{view} --json --interval 2" for view in ("summary", "report", "latency", "top", "storm")),
    "profile --json --interval 2 -F 99", "stat --json -a --interval 2", "timehist -b --min 1ms -g",
    "record -F 99 -o all.data", "record --last 2 --trigger sched:wait>5ms --max-files 999 -o f",
    "export -b -F 99 -o all.html", "serve --listen :0",
    "profile --json --interval 2 --call-graph dwarf -F 99 -- sh -c while\t/bin/true;do\t:;done",
]
# These hold what they will write at the end.
GROWING = ("export", "record -F")
# The sockets are in a network namespace of their own, which has only a loopback.
LOAD = ("ip link set lo up; exec nice -n 15 stress-ng --fork 1 --switch 1 --timer 1 "
        "--timer-freq 5000 --sock 1 --quiet --timeout $0")
STEPS = 10
SLACK = 1.25


def net_rx() -> int:
    return sum(map(int, Path("/proc/softirqs").read_text().split("NET_RX:")[1].split("\n")[0]
                   .split()))


def programs() -> int:
    bpftool = subprocess.check_output(Path(__file__).with_name("find-bpftool"), text=True).strip()
    return subprocess.check_output([bpftool, "prog", "list"], text=True).count(" kt_")


class Run:
    def __init__(self, ktoll: Path, words: str, folder: str) -> None:
        self.words, self.sizes = words, list[float]()
        self.out, self.err = (tempfile.TemporaryFile("a+", dir=folder) for _ in range(2))
        self.process = subprocess.Popen([ktoll, *words.split(" ")], cwd=folder, stderr=self.err,
                                        stdout=self.out, start_new_session=True)

    def said(self) -> str:
        return os.pread(self.err.fileno(), 1 << 16, 0).decode(errors="replace")

    def wait_for_start(self) -> None:
        while not re.search("tracing|http://", self.said()) and self.process.poll() is None:
            time.sleep(0.1)

    def look(self) -> None:
        if self.process.poll() is not None:
            sys.exit(f"{self.words} has ended: {self.said()[-4000:]}")
        if url := re.search(r"http://\S+", self.said()):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url[0]).read()
        size = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        self.sizes.append(int(size[1]) / 1024 if size else 0)

    def kill(self, number: int) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)
        self.process.wait()

    def faults(self, counts: range) -> list[str]:
        faults = []
        if self.process.returncode or re.search("Sanitizer|runtime error", self.said()):
            faults.append(f"status {self.process.returncode}: {self.said()[-4000:]}")
        if (not self.words.startswith(GROWING)
                and self.sizes[-1] > SLACK * max(self.sizes[:STEPS // 2]) + 2):
            faults.append("its memory grows")
        if self.words.startswith(("summary", "report", "latency")):
            self.out.seek(0)
            count = lost = 0
            for page in map(json.loads, self.out):
                count += sum(row["count"] for row in page["rows"] if row["name"] == "NET_RX")
                lost += page["lost"]["total"]
            print(f"  NET_RX {count}, of {counts}; lost {lost}")
            if count + lost < counts.start or count >= counts.stop:
                faults.append("its count is wrong")
        return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    ktoll, attached, failed = options.build.resolve() / "ktoll", programs(), False
    os.environ["ASAN_OPTIONS"] = "quarantine_size_mb=4:malloc_context_size=5"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        most = net_rx()
        runs = [Run(ktoll, words, folder) for words in COMMANDS]
        try:
            for run in runs:
                run.wait_for_start()
            least, start = net_rx(), time.monotonic()
            with subprocess.Popen(["unshare", "-n", "sh", "-c", LOAD, str(options.seconds)],
                                  cwd=folder):
                for step in range(1, STEPS + 1):
                    while time.monotonic() < start + options.seconds * step / STEPS:
                        victim = Run(ktoll, random.choice(COMMANDS).replace("-o ", "-o x"), folder)
                        time.sleep(random.expovariate(0.5))
                        victim.kill(signal.SIGKILL)
                    for run in runs:
                        run.look()
            least = net_rx() - least
        finally:
            for run in runs:
                run.kill(signal.SIGINT)
        counts = range(least, net_rx() - most + 1)
        for run in runs:
            print(f"{run.words}\n  MiB: {' '.join(f'{size:.0f}' for size in run.sizes)}")
            for fault in run.faults(counts):
                print(f"  FAILED: {fault}")
                failed = True
        for path in (*Path(folder).glob("f.[0-9]*"), Path(folder, "all.data")):
            subprocess.run([ktoll, "summary", "-i", path], capture_output=True, check=True)
    time.sleep(3)
    sys.exit("programs stay loaded" if programs() > attached else failed)


if __name__ == "__main__":
    main()
