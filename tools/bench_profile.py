#!/usr/bin/env python3
"""Times profiles of real programs beside perf and samply, and what sampling costs a program."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench_files import MIB, best, privately, quietly

PROGRAMS = Path(__file__).resolve().parents[1] / "tests/programs"
RATE = ["-e", "cpu-clock", "-F", "10000"]
# Each runs for about ten seconds, and so gives 100,000 samples.
LOADS = {
    "Python": ["/usr/bin/python3", str(PROGRAMS / "work.py"), "10"],
    "g++": ["sh", "-c", f"timeout 10 sh -c 'while g++ -O2 -S -o /dev/null {PROGRAMS}/work.cc; "
                        "do :; done' || :"],
    "Node": ["node", "--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=/dev/null",
             str(PROGRAMS / "work.js"), "10"],
}
READS = [("Python", "dwarf"), ("g++", "dwarf"), ("Python", "fp"), ("Node", "fp")]
REPORT = ["report", "--stdio", "--no-inline"]
FOLDING = [*REPORT, "--no-children", "-g", "folded,0,caller,count"]


class Bench:
    def __init__(self, build: Path, perf: str, folder: Path, rounds: int) -> None:
        self.ktoll, self.load = str(build / "ktoll"), str(build / "ktoll-load")
        self.perf, self.rounds = privately([perf]), rounds
        self.file, self.scratch = str(folder / "perf.data"), str(folder / "scratch")

    def recorder(self, tool: str, settings: list[str]) -> list[str]:
        """Each follows just the command."""
        Path(self.file).unlink(missing_ok=True)
        start = ([*self.perf, "record", "-N"] if tool == "perf" else
                 [self.ktoll, "record", "--command-only", *tool.split()[1:]])
        return [*start, *settings, "-o", self.file, "--"]

    def page(self) -> tuple[int, int]:
        page = json.loads(subprocess.check_output(
            [self.ktoll, "profile", "--json", "--by", "work", "--call-graph", "none",
             "-i", self.file], stderr=subprocess.DEVNULL))
        return page["sampling"]["taken"], page["lost"]["sample_ring_full"]

    def read(self, name: str, walk: str) -> None:
        quietly([*self.recorder("perf", [*RATE, "--call-graph", walk]), *LOADS[name]])
        seconds, mib = best([self.ktoll, "profile", "--format", "folded", "-i", self.file],
                            self.rounds)
        peers = [best([*self.perf, *words, "-i", self.file], 1)[0] for words in (REPORT, FOLDING)]
        if shutil.which("samply"):
            peers.append(best(["samply", "import", "-s", "-o", self.scratch, self.file], 3)[0])
        print(f"  {name + ', ' + walk:<14}{self.page()[0]:8}{seconds:8.3f} s{mib:5.0f} MiB"
              + "".join(f"{peer:8.2f} s{peer / seconds:6.1f}x" for peer in peers), flush=True)

    def step_ns(self, prefix: list[str]) -> float:
        output = subprocess.check_output([*prefix, "taskset", "-c", "1", self.load, "spin", "0.3"],
                                         stderr=subprocess.DEVNULL)
        return float(json.loads(output)["step_ns"])

    def slow_down(self, hz: int, walk: str) -> None:
        tools = ["perf", "ktoll", "ktoll -k none"]
        settings = ["-e", "cpu-clock", "-F", str(hz), "--call-graph", walk]
        costs: dict[str, list[float]] = {tool: [] for tool in tools}
        alone = []
        for _ in range(3 * self.rounds):
            alone.append(self.step_ns([]))
            for tool in tools:
                costs[tool].append(
                    self.step_ns(["taskset", "-c", "0", *self.recorder(tool, settings)]))
        # A busy neighbour only ever adds, so the lower quartile is steadier than the median.
        added = {tool: 100 * (statistics.quantiles(costs[tool])[0]
                              / statistics.quantiles(alone)[0] - 1) for tool in tools}
        print(f"  {walk:<6}{hz:6} Hz"
              + "".join(f"{tool:>16}{added[tool]:6.1f}%" for tool in tools),
              flush=True)

    def record_live(self, name: str) -> None:
        sizes = {}
        for tool in "perf", "ktoll":
            quietly([*self.recorder(tool, [*RATE, "--call-graph", "dwarf"]), *LOADS[name]])
            samples, lost = self.page()
            sizes[tool] = Path(self.file).stat().st_size / samples
            print(f"  {name:<8}{tool:<7}{samples:7} samples,{lost:6} lost,"
                  f"{sizes[tool] * samples / MIB:7.1f} MiB,{sizes['perf'] / sizes[tool]:5.1f}x",
                  flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--perf", default="perf")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("parts", nargs="*", default=["read", "cost", "live"])
    options = parser.parse_args()
    if not shutil.which(options.perf):
        print(f"skipped: there is no '{options.perf}'")
        return
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        bench = Bench(options.build.resolve(), options.perf, Path(folder), options.rounds)
        if "read" in options.parts:
            print("\nperf's file to folded stacks; targets: 20x perf, 2x samply, 128 MiB")
            print(f"  {'':<14}{'samples':>8}{'ktoll':>19}{'perf report':>17}{'only folding':>17}"
                  f"{'samply import':>17}")
            for name, walk in READS:
                if shutil.which(LOADS[name][0]):
                    bench.read(name, walk)
        if "cost" in options.parts:
            print("\nhow much sampling slows a program; target: no more than perf record")
            for walk in "fp", "dwarf":
                for hz in 997, 10000:
                    bench.slow_down(hz, walk)
        if "live" in options.parts:
            print("\nDWARF at 10 kHz; targets: no loss, and a file 20x smaller than perf's")
            for name in "Python", "g++":
                bench.record_live(name)


if __name__ == "__main__":
    main()
