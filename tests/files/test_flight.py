"""ktoll record as a flight recorder, on the running kernel."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
import unittest

from common import DWARF, EVERY_CLASS, Case, figures, needs_root, perf, perfs, share, sums

COLUMNS = "task", "workqueue", "softirq", "irq", "idle"
CPU = max(os.sched_getaffinity(0))
# A file starts with a whole chunk, so a process has left the ring for sure this long after --last.
LONG_AGO = 1.5


class Usage(Case):
    def test_a_wrong_trigger_says_where_it_is_wrong(self):
        for typed, text in [
            ("", "column 1: expected run, self, wait or rate"),
            ("irq:rnu>5ms", "column 5: expected run, self, wait or rate"),
            ("nvme0q1:24>5ms", "column 9: expected run, self, wait or rate"),
            ("irq:run", "column 8: expected > and a value; put the condition in quotes"),
            ("irq:run < 5ms", "column 9: expected > or >=; found '< 5ms'"),
            (":run>5ms", "column 1: expected a class or a name"),
            ("irq::run>5ms", "column 5: expected a name"),
            ("run>", "column 5: expected a duration"),
            ("run>-5ms", "column 5: expected a duration"),
            ("irq:run>5", "column 10: expected a unit"),
            ("é:run>5 parsecs", "column 9: expected a unit"),
            ("run>1,5ms", "column 6: expected no comma"),
            ("rate>fast", "column 6: expected a number"),
            ("rate>5ms", "column 7: expected k, M, /s or the end; found 'ms'"),
            ("x" * 200 + ":run>5ms", "column 1: expected a shorter name"),
        ]:
            self.refuses(text, "record", "--trigger", "run>1s", "--trigger", typed, status=2)

    def test_what_cannot_work_is_refused_before_the_command_runs(self):
        os.mkfifo(self.folder / "fifo")
        for words, text in [
            *[([option, 1], "add --last or --trigger")
              for option in ("--after", "--cooldown", "--max-files")],
            *[(["--last", 1, "-o", path], "is no file") for path in ("-", "fifo", "/dev/null")],
            (["-k", "none", "--trigger", "run>1ms"], "can never fire"),
            (["--clockid", "realtime", "--trigger", "run>1ms"], "can never fire"),
            (["-k", "irq", "--trigger", "sched:wait>1ms"], "add sched to it"),
            (["-k", "irq", "--trigger", "NET_RX:wait>1ms"], "add softirq to it"),
            (["--trigger", "tasklet:wait>1ms"], "can never fire"),
        ]:
            self.refuses(text, "record", *words, "--", "touch", "ran", status=2)
        self.assertEqual(os.listdir(self.folder), ["fifo"])


@needs_root
class Flying(Case):
    def spawn(self, *words, **options):
        child = subprocess.Popen(list(map(str, words)), cwd=self.folder, text=True,
                                 stdout=subprocess.DEVNULL, **options)
        self.addCleanup(child.communicate)
        self.addCleanup(child.kill)
        return child

    def start(self, *words):
        """The limit ends a test whose condition never comes."""
        self.recorder = self.spawn("ktoll", "record", "-d", 100, *words, stderr=subprocess.PIPE)
        self.said = ""
        self.assertEqual(int(self.hear(r"kill -USR1 (\d+)")[1]), self.recorder.pid)

    def hear(self, pattern):
        while line := self.recorder.stderr.readline():
            self.said += line
            if found := re.search(pattern, line):
                return found
        self.fail(f"no {pattern} in: {self.said}")

    def ask(self):
        self.recorder.send_signal(signal.SIGUSR1)
        name = self.hear("wrote .* to (.*), in")[1]
        self.asked_ns = float(self.hear(r"SIGUSR1, at (\S+) s")[1]) * 1e9
        return name

    def end(self, by=signal.SIGINT):
        if by:
            self.recorder.send_signal(by)
        self.said += self.recorder.stderr.read()
        self.assertEqual(self.recorder.wait(), 0, self.said)

    def files(self):
        return sorted(path.name for path in self.folder.glob("perf.data*"))

    def suggestion(self):
        return shlex.split(self.hear("see it with: ktoll (.*)")[1])

    def is_running(self, child, name):
        """Waits until the child has had a tenth of a second of CPU under that name."""
        while True:
            with open(f"/proc/{child.pid}/stat") as file:
                words = file.read().split()
            if words[1] == f"({name})" and int(words[13]) + int(words[14]) >= 10:
                return child
            time.sleep(0.01)


class Flight(Flying):
    def test_sigusr1_writes_the_last_seconds_and_what_follows(self):
        self.save("mine", "perf.data.1")
        self.start("--last", 1, "--after", "300ms")
        self.spawn("ktoll-load", "timer", 100)
        time.sleep(1 + 2 * LONG_AGO)
        self.assertEqual(self.files(), ["perf.data.1"])
        for name in "perf.data.2", "perf.data.3":
            self.assertEqual(self.ask(), name)
            page = self.page("summary", "-i", name)
            self.assertGreaterEqual(self.asked_ns - page["start_ns"], 1e9 - 1e3)
            self.assertLess(self.asked_ns - page["start_ns"], 3e9)
            self.assertGreaterEqual(page["start_ns"] + page["duration_ns"] - self.asked_ns, 3e8)
            self.assertHas(page, truncated=False)
            self.assertHas(page["lost"], unmatched_edge=0, ring_full=0)
            for cpu in page["cpus"]:
                self.assertAlmostEqual(sum(cpu[f"{column}_ns"] for column in COLUMNS),
                                       page["duration_ns"], delta=page["duration_ns"] / 100)
            self.assertIn("set off by SIGUSR1", self.ktoll("report", "-i", name).stderr)
            self.assertEqual((self.folder / name).stat().st_mode & 0o777, 0o600)
        self.end()
        self.assertEqual((self.folder / "perf.data.1").read_text(), "mine")
        self.assertEqual(len(self.files()), 3)

    def test_it_gives_the_figures_of_a_plain_recording_beside_it(self):
        plain = self.spawn("ktoll", "record", "-o", "plain", stderr=subprocess.PIPE)
        self.assertIn("tracing", plain.stderr.readline())
        self.start("-z", "--last", 2, "--after", 0)
        load = self.is_running(self.spawn("ktoll-load", "timer", 100), "timer")
        time.sleep(2 + LONG_AGO)
        name = self.ask()
        plain.terminate()
        self.assertEqual(plain.wait(), 0)
        whole = self.page("top", "-i", name)
        window = f"{whole['start_ns']}ns,{whole['start_ns'] + whole['duration_ns']}ns"
        ours = self.row(whole["tasks"], tid=load.pid)
        theirs = self.row(self.page("top", "-i", "plain", "--time", window)["tasks"], tid=load.pid)
        self.assertHas(ours, comm="timer", cgroup=theirs["cgroup"], pid=load.pid)
        self.assertAlmostEqual(ours["runs"], theirs["runs"], delta=2)

        data = (self.folder / name).read_bytes()
        # With that bit cleared, the file has no index.
        self.save(data[:72 + 30] + bytes([data[72 + 30] & ~1]) + data[72 + 31:], "unindexed")
        late = ["--time", f"{self.asked_ns - 2e8}ns,"]
        self.assertEqual(*(figures(self.page("report", *EVERY_CLASS, *late, "-i", file))
                           for file in (name, "unindexed")))
        self.ktoll("export", "--format", "perf", "-i", name, "-o", "exported")
        self.assertIn(load.pid, sums(self.page("top", "-i", "exported")["tasks"], "runs", "tid"))

    def test_programs_that_started_long_before_have_their_names(self):
        earlier = self.is_running(self.spawn("ktoll-load", "spin", 100), "spin")
        self.start("--last", 1, "--after", 0)
        program = shutil.copy(shutil.which("ktoll-load"), self.folder)
        self.is_running(self.spawn(program, "udp", 100), "udp")
        os.unlink(program)
        compiled = self.is_running(self.spawn("ktoll-stacks", "perf_map", 100), "ktoll-stacks")
        self.addCleanup(os.unlink, f"/tmp/perf-{compiled.pid}.map")
        time.sleep(2 + LONG_AGO)
        for name in self.ask(), self.ask():
            self.assertGreater(share(self.folded("-i", name, "-p", earlier.pid), "^spin;.*main;"),
                               0.5)
            self.assertGreater(
                share(self.folded("-i", name, "-p", compiled.pid), ";JS:compiled loop"), 0.8)
            self.assertGreater(
                share(self.folded("-i", name, "-n", "NET_RX"), "^udp;.*main;.*;net_rx_action"), 0)

    def test_dwarf_stacks_and_the_time_off_the_cpu(self):
        self.start("--last", 1, "--after", 0, *DWARF, "--off-cpu", "--command-only", "--",
                   "sh", "-c", "sleep 100 & p=$!; trap 'kill $p $!' TERM; "
                   "ktoll-stacks split 100 & wait")
        self.addCleanup(self.end)
        time.sleep(2 + LONG_AGO)
        name = self.ask()
        stacks = self.folded("-i", name, "--by", "work")
        self.assertGreater(share(stacks, "^task;ktoll-stacks;_start;.*;main;split;"), 0)
        self.assertGreater(share(stacks, "^blocked;sleep;"), 0.25)

    def test_a_groups_counters_start_with_the_file(self):
        load = self.is_running(self.spawn("ktoll-load", "spin", 100), "spin")
        self.start("--last", "200ms", "--after", 0, "-k", "none", "-p", load.pid,
                   "-e", "{cpu-clock,task-clock}:S")
        time.sleep(3 * LONG_AGO)
        page = self.page("profile", "-i", self.ask())
        self.assertIn(sums(page["rows"], "period", "event")["task-clock"],
                      range(1, int(page["duration_ns"] * 1.5)))

    def test_another_clock(self):
        self.start("--last", "200ms", "--after", 0, "--clockid", "realtime")
        time.sleep(LONG_AGO)
        before = time.time_ns()
        page = self.page("profile", "-i", self.ask())
        self.assertIn(int(self.asked_ns), range(before - 10**6, time.time_ns()))
        self.assertIn(int(self.asked_ns) - page["start_ns"], range(199 * 10**6, 10**10))

    def test_the_end_finishes_a_file_that_is_due_and_writes_no_other(self):
        self.start("--last", 1, "--after", "1h")
        self.recorder.send_signal(signal.SIGUSR1)
        self.end()
        self.assertHas(self.page("report", "-i", "perf.data.1"), truncated=False)
        spellings = ["irq:run>1h", " IRQ : Self >= 60 MIN ", "wall>3600.5s", "rate > 900M/s",
                     "nvme0q1:24:wait>9000000000µs", "sched:rate>=50000k"]
        done = self.ktoll("record", "-d", "200ms", *(f"--trigger={text}" for text in spellings),
                          "--trigger", "irq:no_such_name:run>1us")
        self.assertIn("no trigger fired, so nothing is written", done.stderr)
        self.assertIn("nothing named 'no_such_name' ran", done.stderr)
        self.assertEqual(self.files(), ["perf.data.1"])
        self.refuses("cannot write no/folder", "record", "--last", 1, "-o", "no/folder")

    def test_a_size_limit_keeps_the_moment(self):
        self.start("--last", 60, "--after", "1h", "--max-size", "3M")
        subprocess.run(["ktoll-load", "udp", "1000000x"], stdout=subprocess.DEVNULL, check=True)
        self.recorder.send_signal(signal.SIGUSR1)
        subprocess.run(["ktoll-load", "udp", "1000000x"], stdout=subprocess.DEVNULL, check=True)
        self.end()
        self.assertIn("the start is left out, to keep within --max-size", self.said)
        self.assertLessEqual((self.folder / "perf.data.1").stat().st_size, 3 << 20)
        page = self.page("report", "-i", "perf.data.1")
        self.assertHas(page, truncated=False)
        self.assertIn(int(float(re.search(r"SIGUSR1, at (\S+)", self.said)[1]) * 1e9),
                      range(page["start_ns"], page["start_ns"] + page["duration_ns"]))

    def test_its_memory_is_bounded(self):
        self.start("--last", "1h", "--after", 0, "--max-size", "20M", "-F", 2000, "--keep-stacks",
                   "--call-graph", "dwarf,65000", "--", "ktoll-stacks", "split", 100)
        self.addCleanup(self.end)
        limit = int(self.hear(r"the (\d+) MiB of memory hold only")[1])
        time.sleep(2)
        with open(f"/proc/{self.recorder.pid}/status") as file:
            self.assertLess(int(re.search(r"RssAnon:\s*(\d+)", file.read())[1]) >> 10, 2 * limit)
        self.assertGreater(share(self.folded("-i", self.ask()), ";main;split;"), 0.9)

    def test_the_files_of_programs_that_are_gone_are_closed(self):
        def held():
            fds = f"/proc/{self.recorder.pid}/fd"
            return subprocess.run(["ls", "-l", fds], capture_output=True, text=True).stdout.count(
                f"{self.folder}/copy")

        self.start("--last", 1)
        for number in range(5):
            program = shutil.copy(shutil.which("ktoll-load"), self.folder / f"copy{number}")
            child = self.is_running(self.spawn(program, "spin", 100), "spin")
            while not held():
                self.assertIsNone(self.recorder.poll())
            child.kill()
        while held():
            time.sleep(0.1)
        self.assertIsNone(self.recorder.poll())


class Triggers(Flying):
    def test_a_rate_its_cool_down_and_the_command_that_shows_it(self):
        self.start("--last", 1, "--trigger", "net_rx: rate > 2k/s", "--cooldown", "1h",
                   "--trigger", "workqueue:NET_RX:rate>1", "-o", "it's here")
        load = self.spawn("ktoll-load", "udp", 100)
        self.hear("softirq NET_RX ran 2001 times within")
        view, *words = self.suggestion()
        self.assertGreater(sums(self.page(view, *words)["rows"], "count", "name")["NET_RX"], 2000)
        load.kill()
        subprocess.run(["ktoll-load", "udp", "20000x"], stdout=subprocess.DEVNULL, check=True)
        self.assertEqual(self.ask(), "it's here.2")
        self.end()
        self.assertRegex(self.said, r"2k/s' was held back by its cool-down \d+ times")
        self.assertIn("nothing named 'NET_RX' ran", self.said)
        self.assertEqual(sorted(os.listdir(self.folder)), ["it's here.1", "it's here.2"])

    def test_the_number_of_files_is_bounded(self):
        self.start("--last", "100ms", "--trigger", "NET_RX:run>1ns", "--cooldown", "100ms",
                   "--after", 0, "--max-files", 3)
        self.spawn("ktoll-load", "udp", 100)
        starts = []
        for _ in range(3):
            starts.append(float(self.hear(r"NET_RX ran .* from (\S+) s")[1]))
            view, *words = self.suggestion()
            self.assertIn(round(starts[-1] * 1e6),
                          [line.get("start_ns", 0) // 1000 for line in self.lines(view, *words)])
        self.end(by=None)
        self.assertIn("stopped after 3 files", self.said)
        self.assertEqual(self.files(), ["perf.data.1", "perf.data.2", "perf.data.3"])
        self.assertGreater(starts[2] - starts[0], 0.1)

    def starve(self):
        """The idle policy leaves it a few turns in a thousand beside the two others."""
        pinned = ["taskset", "-c", CPU]
        for _ in range(2):
            self.spawn(*pinned, "ktoll-load", "spin", 100)
        return self.spawn(*pinned, "chrt", "-i", 0,
                          shutil.copy(shutil.which("ktoll-stacks"),
                                      self.folder / "a-rather-long-program"), "split", 100)

    def test_a_tasks_wait(self):
        self.start("--last", 2, "--trigger", "a-rather-long-program:wait>20ms", "--max-files", 1)
        victim = self.starve()
        self.hear(rf"task a-rather-long-p \({victim.pid}\) waited .* on CPU {CPU}")
        self.end(by=None)
        page = self.page("top", "-i", "perf.data.1")
        # A switch that the kernel hid takes the open waits of its CPU with it.
        self.assertGreater(self.row(page["tasks"], tid=victim.pid)["wait_ns"],
                           0 if page["lost"].get("missed_switch") else 20e6)

    def test_cpus_and_processes_narrow_them(self):
        idler = self.spawn("sleep", 100)
        load = self.is_running(self.spawn("taskset", "-c", CPU, "ktoll-load", "udp", 100), "udp")
        record = ["record", "--last", "100ms", "--after", 0, "--max-files", 1,
                  "--trigger", "NET_RX:rate>2000", "--trigger", "udp:self>1ns"]
        others = [["-C", cpu] for cpu in os.sched_getaffinity(0) if cpu != CPU][:1]
        for narrow in [["-p", idler.pid], ["--cgroup", "/no/such"], *others]:
            # Other programs may have softirqs of their own on that CPU.
            triggers = record[:-4] + record[-2:] if "-C" in narrow else record
            self.assertIn("no trigger fired", self.ktoll(*triggers, *narrow, "-d", 0.5).stderr)
        for narrow in ["-p", load.pid], ["-C", CPU]:
            self.assertIn("stopped after 1 file", self.ktoll(*record, *narrow, "-d", 60).stderr)


@unittest.skipUnless(perfs(), "needs perf")
class Peers(Flying):
    def test_perf_opens_the_file(self):
        for flags in [], ["-z"]:
            self.start("--last", "500ms", "--after", 0, *flags)
            load = self.is_running(self.spawn("ktoll-load", "spin", 100), "spin")
            time.sleep(0.5 + LONG_AGO)
            name = self.ask()
            load.kill()
            self.end()
            ours = [line for line in self.lines("dump", "-i", name)
                    if "chain" in line and line["pid"] == load.pid]
            for program in perfs():
                done = perf(program, "script", "-G", "-F", "comm,pid,ip,sym", "-i", name,
                            cwd=self.folder)
                self.assertEqual(done.returncode, 0, done.stderr)
                theirs = re.findall(rf"^ *spin +{load.pid} +\w+ (.*)", done.stdout, re.M)
                self.assertEqual(len(theirs), len(ours))
                self.assertGreater(sum("spin" in name for name in theirs), len(ours) / 2)
