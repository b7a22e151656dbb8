"""Stacks, counts and attrs beside perf's."""

import os
import re
import shutil
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from common import DWARF, PROGRAMS, Case, needs_root, perf, perfs, sums
from test_events import WRITE, writes
from test_peers import needs_perf


@needs_root
@needs_perf
class Stacks(Case):
    def theirs(self, program, before=0):
        """Each stack's user frames from the leaf up, and the name at each."""
        # Those that know dsoff print addresses, and older ones offsets.
        for fields in "ip,sym,dso", "ip,sym,dso,dsoff":
            done = perf(program, "script", "-i", "perf.data", "-F", fields, "--no-inline",
                        "--max-stack", 1024, cwd=self.folder)
            if not done.returncode:
                text = done.stdout
        stacks, names = Counter(), {}
        for block in text.split("\n\n"):
            frames = [
                (("[anon]" if "/perf-" in path else os.path.basename(path),
                  int(offset or address, 16) - before * bool(i)), name)
                for i, (address, name, path, offset) in enumerate(
                    frame
                    for frame in re.findall(r"^\s+(\w+) (.*) \((.*?)(?:\+0x(\w+))?\)$", block, re.M)
                    if int(frame[0], 16) < 1 << 63) if path != "[unknown]"
            ]
            names.update(frames)
            stacks[tuple(place for place, _ in frames)] += len(frames) > 1
        return +stacks, names

    def ours(self):
        stacks, names = Counter(), {}
        for stack, count in self.folded("--by", "address").items():
            frames = [((found[2], int(found[3], 16)), found[1])
                      for frame in reversed(stack.split(";"))
                      if (found := re.fullmatch(r"(.*) \((.*)\+0x(\w{1,15})\)", frame))]
            names.update(frames)
            stacks[tuple(place for place, _ in frames)] += count
        return stacks, names

    def agree(self, *command, named, walk="dwarf"):
        """Names are compared in one object, as the two choose among aliases in other ways."""
        for program in perfs():
            # The command must be the program itself: perf keeps mappings across an exec, and then
            # misreads the tables of a library that lay lower before.
            done = perf(program, "record", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", 499,
                        "--call-graph", walk, "--", *command, cwd=self.folder)
            self.assertEqual(done.returncode, 0, done.stderr)
            pid = self.page("profile", "--by", "pid")["rows"][0]["pid"]
            self.addCleanup(Path(f"/tmp/perf-{pid}.map").unlink, missing_ok=True)
            # We show the call, and for frame pointers perf shows the address after it.
            (theirs, their_names), (ours, our_names) = self.theirs(program,
                                                                   walk == "fp"), self.ours()
            # perf often gives up early: in compiled code, or a word before the copy ends.
            for stack, count in list(ours.items()):
                ours.update({stack[:length]: count for length in range(len(stack))})
            self.assertGreater(theirs.total(), 500)
            self.assertGreaterEqual((theirs & ours).total() / theirs.total(), 0.99, program)
            pairs = [(name if place[0] == "[anon]" else re.sub(r"(?<=.)\(.*| \[clone.*", "", name),
                      our_names[place]) for place, name in their_names.items()
                     if re.match(named, place[0]) and place in our_names and name != "[unknown]"]
            self.assertGreater(len(pairs), 50)
            self.assertGreaterEqual(
                sum(a == b for a, b in pairs) / len(pairs), 0.97,
                [pair for pair in pairs if pair[0] != pair[1]][:9])

    def test_pythons_stacks_are_perf_scripts(self):
        self.agree("/usr/bin/python3", PROGRAMS / "work.py", 2, named="python3")

    @unittest.skipUnless(shutil.which("g++"), "g++ is not installed")
    def test_a_compilers_stacks_are_perf_scripts(self):
        subprocess.run(["g++", "-E", PROGRAMS / "work.cc", "-o", self.folder / "w.ii"], check=True)
        compiler = subprocess.getoutput("g++ -print-prog-name=cc1plus")
        self.agree(compiler, "-fpreprocessed", "-quiet", "-O2", "w.ii", "-o", "w.s",
                   named="cc1plus")

    @unittest.skipUnless(shutil.which("node"), "node is not installed")
    def test_nodes_stacks_are_perf_scripts(self):
        command = ["node", "--perf-basic-prof", PROGRAMS / "work.js", 2]
        for walk in "fp", "dwarf":
            self.agree(*command, named=r"\[anon", walk=walk)

    def test_perf_reads_our_events_counters_and_stacks(self):
        self.ktoll("record", "-e", f"{{cpu-clock,faults}}:S,{WRITE}", "--no-inherit",
                   "--command-only", *DWARF, "--", "ktoll-load", "spin", 0.3)
        ours = sums(self.page("profile")["rows"], "period", "event")
        for program in perfs():
            done = perf(program, "script", "-i", "perf.data", "-F", "event,period,ip,sym",
                        cwd=self.folder)
            theirs = Counter()
            for period, event in re.findall(r"^ *(\d+) +(\S+): ", done.stdout, re.M):
                theirs[event] += int(period) * (event != "ktoll:batch")
            self.assertEqual(+theirs, ours, done.stderr)
            self.assertRegex(done.stdout, r"(?s)spin_leaf.* main\n")

    def test_perf_unwinds_the_stacks_that_we_keep(self):
        self.ktoll("record", "--keep-stacks", *DWARF, "--", "ktoll-stacks",
                   "split", 0.3)
        self.assertEqual(len(self.page("profile", "--by", "pid")["rows"]), 1)
        for program in perfs():
            theirs, ours = self.theirs(program)[0], self.ours()[0]
            self.assertGreater((theirs & ours).total(), 250)

    def test_perfs_samples_of_switches_give_the_time_off_the_cpu(self):
        for program in perfs():
            perf(program, "record", "-N", "-o", "perf.data", "-e", "cs", "-c", 1, "--switch-events",
                 *DWARF, "--", "ktoll-stacks", "naps", 0.2, cwd=self.folder)
            rows = self.page("profile", "--off-cpu", "--by", "function")["rows"]
            self.assertAlmostEqual(
                self.row(rows, function="long_nap")["total_ns"], 0.24e9, delta=0.045e9)


PMU = {
    "type": "77",
    "format/event": "config:0-7,32-35",
    "format/umask": "config:8-15",
    "format/edge": "config:18",
    "format/latency": "config1:4-19",
    "events/widgets": "event=0x1c4,umask=0x20,latency=3",
}
SPELLINGS = [
    "cycles",
    "instructions:u",
    "branch-misses:k",
    "cache-references:ppp",
    "cycles:uD",
    "ref-cycles:G",
    "bus-cycles:H",
    "stalled-cycles-backend:I",
    "L1-dcache-load-misses",
    "LLC-stores:u",
    "dTLB-prefetch-misses",
    "iTLB-loads",
    "branch-load-misses",
    "node-stores",
    "r1a8",
    "r20c4:k",
    "made_up/widgets/",
    "made_up/widgets,edge,umask=0x23/u",
    "made_up/event=0xfff,period=5003/",
    "made_up/config=5,config1=6,config2=7/",
    "cycles/freq=123/",
    "{cycles,instructions}:u",
    "faults",
    WRITE,
]
SETTINGS = [["-F", 1234], ["-c", 99991], ["-c", 7, "--no-inherit"],
            ["-F", 99, "-j", "any_call,any_ret,u"], ["-F", 99, "-j", "any,k"],
            ["-F", 99, "--branch-any"], ["-F", 99, "--call-graph", "dwarf,4096"],
            ["-F", 99, "--data"]]
COMPARED = """type config config1 config2 freq sample_period inherit pinned exclude_user
    exclude_kernel exclude_hv exclude_idle exclude_host precise_ip branch_sample_type
    sample_regs_user sample_stack_user""".split()
BRANCHES = {"USER": 1, "KERNEL": 2, "ANY": 8, "ANY_CALL": 16, "ANY_RETURN": 32}
SAMPLED = {
    "ADDR": 1 << 3, "CALLCHAIN": 1 << 5, "RAW": 1 << 10, "BRANCH_STACK": 1 << 11,
    "REGS_USER": 1 << 12, "STACK_USER": 1 << 13, "DATA_SRC": 1 << 15
}


@needs_root
@needs_perf
class Events(Case):
    def with_pmu(self, *words):
        """Both tools show an attr before the kernel refuses it."""
        script = 'mount --bind "$0" /sys/bus/event_source/devices && exec "$@"'
        return subprocess.run(
            ["unshare", "-m", "sh", "-c", script, self.folder / "devices", *map(str, words)],
            cwd=self.folder, capture_output=True, text=True, errors="replace", timeout=120).stderr

    def their_attr(self, program, words):
        text = self.with_pmu(program, "record", "-vv", "-N", "-B", "-o", "perf.data",
                             "--no-bpf-event", "-g", *words, "--", "true")
        block = next(block for block in re.findall(r"perf_event_attr:\n(.*?)\n---", text, re.S)
                     if "CALLCHAIN" in block)
        values = dict(
            re.findall(r"^  (?:{ (?:bp_\w+, )?)?(\w+)(?:(?:, \w+)? })? +(.*)$", block, re.M))
        attr = {
            key: int(values.get(key, "0").split()[0], 0)
            for key in COMPARED if key != "branch_sample_type"
        }
        for key, bits in ("branch_sample_type", BRANCHES), ("sample_type", SAMPLED):
            attr[key] = sum(bits.get(name, 0) for name in values.get(key, "").split("|"))
        # With copies of the stack, perf takes data addresses unasked.
        if attr["sample_stack_user"]:
            attr["sample_type"] &= ~(SAMPLED["ADDR"] | SAMPLED["DATA_SRC"])
        return attr

    def our_attr(self, words):
        line = re.search(
            r"ktoll: attr .*: (type=.*)",
            self.with_pmu("ktoll", "record", "-v", "-k", "none", "--command-only", *words, "--",
                          "true"))[1]
        attr = {key: int(value, 0) for key, value in (pair.split("=") for pair in line.split())}
        return {
            **{key: attr[key]
               for key in COMPARED}, "sample_type": attr["sample_type"] & sum(SAMPLED.values())
        }

    def test_our_attrs_are_perf_records(self):
        for name, text in PMU.items():
            (self.folder / "devices/made_up" / name).parent.mkdir(parents=True, exist_ok=True)
            self.save(text + "\n", f"devices/made_up/{name}")
        for words in [
                *(["-e", spelling, "-F", 997] for spelling in SPELLINGS),
                *(["-e", "cycles", *more] for more in SETTINGS)
        ]:
            for program in perfs():
                self.assertEqual(self.our_attr(words), self.their_attr(program, words),
                                 (program, words))

    def test_our_counts_are_perf_stats(self):
        """perf runs inside ktoll's command, so both count one and the same run of the load."""
        events = [
            "task-clock", "page-faults", "minor-faults:u", "context-switches", WRITE,
            "raw_syscalls:sys_enter", "sched:sched_process_exec"
        ]
        load = f"{writes(50000)}; ktoll-stacks faults 0; ktoll-stacks naps 0.3"
        listed, order = ",".join(events), "echo {} >orders; read -r ack <acks"
        script = f"{order.format('start')}; {load}; {order.format('pause')}"
        for name in "orders", "acks":
            os.mkfifo(self.folder / name)
        for program in perfs():
            page = self.page("stat", "-e", listed, "--control", "fifo:orders,acks", "--delay", -1,
                             "--", "unshare", "-m", program, "stat", "-x,", "-o", "theirs",
                             "-e", listed, "--", "sh", "-c", script)
            ours = sums(page["counters"], "count", "event")
            theirs = {
                line[2]: float(line[0]) * (1e6 if line[1] == "msec" else 1)
                for line in (text.split(",")
                             for text in (self.folder / "theirs").read_text().splitlines())
                if len(line) > 2
            }
            # perf also has the shell's own start and end.
            for event, slack in zip(events, [1e7, 150, 150, 12, 1, 100, 1]):
                self.assertAlmostEqual(ours[event], theirs[event], delta=slack, msg=event)
