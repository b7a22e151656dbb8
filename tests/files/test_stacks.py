"""Unwinding and off-CPU time, on a program whose stacks are known."""

import os
import re
import shutil
import subprocess
import time

from common import DWARF, Case, needs_root, share, sums
from test_events import writes


@needs_root
class Unwinding(Case):
    def stacks(self, scene, *flags, program="ktoll-stacks", seconds=0.3):
        return self.folded(*DWARF, *flags, "--", program, scene, seconds)

    def test_sixty_thirty_and_ten_percent_are_reported_so(self):
        with_pointers = self.build("with_pointers", "-O0", "-fno-omit-frame-pointer")
        for flags, program in (DWARF, "ktoll-stacks"), ([], with_pointers):
            rows = self.page("profile", *flags, "-F", 4999, "--by", "function", "--", program,
                             "split", 1)["rows"]
            for function, percent in ("sixty", 60), ("thirty", 30), ("ten", 10):
                self.assertAlmostEqual(self.row(rows, function=function)["total_percent"], percent,
                                       delta=3)

    def test_a_forked_child_is_unwound(self):
        self.assertGreater(share(self.stacks("forks"), r";_start;.*main;forks;in_child;"), 0.95)

    def test_a_stack_passes_through_the_vdso(self):
        stacks = self.stacks("vdso", "--by", "address")
        inside = {stack: count for stack, count in stacks.items() if "([vdso]+" in stack}
        self.assertGreater(sum(inside.values()), 50)
        self.assertEqual(share(inside, r";_start .*;main .*;vdso "), 1)

    def test_a_stack_passes_through_a_signal_handler(self):
        self.assertGreater(
            share(self.stacks("signals"), r";_start;.*main;signals;.*raise;.*;handler;ten;"), 0.7)

    def test_a_stack_passes_through_a_library_that_is_opened_later(self):
        self.assertGreater(share(self.stacks("library"), r";_start;.*main;library;\w*tgamma"), 0.8)

    def test_threads_and_compiled_code_are_unwound(self):
        self.assertGreater(share(self.stacks("threads"), r"^(first|second);.*;in_thread;split;"),
                           0.95)
        self.assertGreater(share(self.stacks("jitdump"), r";_start;.*;jitdump;run_compiled;"), 0.95)

    def test_debug_frame_will_do_also_in_a_debug_file(self):
        program = self.build("bare", "-g", "-fno-asynchronous-unwind-tables")
        self.assertGreater(share(self.stacks("split", program=program), r"main;split;.*leaf"), 0.95)
        self.split_debug(program)
        self.assertGreater(share(self.stacks("split", program=program), r"main;split;.*leaf"), 0.95)

    def test_code_without_tables_is_marked_and_counted(self):
        program = self.build("bare", "-fno-asynchronous-unwind-tables")
        page = self.page("profile", *DWARF, "--by", "function", "--", program, "split", 0.2)
        broken = self.row(page["rows"], function="[broken]")["total_samples"]
        self.assertEqual(broken, page["sampling"]["broken_stacks"])
        self.assertGreater(broken, 150)

    def test_a_deep_stack_is_marked_and_counted_and_gets_no_false_callers(self):
        done = self.ktoll("record", "--command-only", *DWARF, "--", "ktoll-stacks", "deep", 0.5)
        stacks = self.folded()
        cut = sum(count for stack, count in stacks.items() if ";[cut];" in stack)
        self.assertAlmostEqual(share(stacks, r";\[cut\];recurse;"), 0.5, delta=0.15)
        self.assertIn(f"{cut} stacks are [cut]", done.stderr)
        self.assertIn(f"{cut} stacks are [cut]", self.ktoll("profile").stdout.decode())
        self.assertEqual(self.page("profile")["sampling"]["cut_stacks"], cut)
        self.assertEqual(share(stacks, r";(left|right);recurse;recurse;.*under_"), 0)
        whole = self.folded("--call-graph", "dwarf,32K", "--", "ktoll-stacks", "deep", 0.3)
        self.assertGreater(share(whole, r"main;deep;left;(recurse;){61}under_left;"), 0.15)

    def test_a_copy_that_stops_at_an_absent_page_is_cut_and_not_broken(self):
        stacks = self.folded("--call-graph", "dwarf,32K", "--", "ktoll-stacks", "hole", 0.2)
        self.assertGreater(share(stacks, r";hole;split;"), 0.9)
        self.assertEqual(share(stacks, r"\[broken\].*;hole;"), 0)
        self.assertGreater(share(stacks, r";(\[cut\]|_start);.*hole;split;"), 0.9)

    def test_a_cut_stack_is_stitched_to_its_own_frame_pointers(self):
        program = self.build("with_pointers", "-fno-omit-frame-pointer")
        stacks = self.stacks("deep", program=program, seconds=0.5)
        self.assertGreater(share(stacks, r"main;deep;(\w+);(recurse;){61}under_\1;"), 0.35)
        self.assertEqual(share(stacks, r";left;.*under_right|;right;.*under_left"), 0)

    def test_stack_memory_reaches_the_file_only_when_asked(self):
        """The environment lies at the top of the stack."""
        command = ["--call-graph", "dwarf,32K", "--command-only", "--", "env", "-i",
                   "KEY=the-planted-secret", self.build("plain"), "split", 0.2]
        self.ktoll("record", *command)
        self.assertNotIn(b"the-planted-secret", (self.folder / "perf.data").read_bytes())
        self.assertFalse(any("user_regs" in line for line in self.lines("dump")))
        self.assertGreater(share(self.folded(), r"main;split;.*leaf"), 0.9)
        self.assertIn("secrets", self.ktoll("record", "--keep-stacks", *command).stderr)
        self.assertIn(b"the-planted-secret", (self.folder / "perf.data").read_bytes())
        self.assertGreater(share(self.folded(), r"main;split;.*leaf"), 0.9)

    def test_a_running_process_is_unwound_and_its_end_is_the_end(self):
        running = subprocess.Popen(["ktoll-stacks", "threads", "0.6"])
        self.addCleanup(running.wait)
        time.sleep(0.05)
        self.ktoll("record", *DWARF, "-p", running.pid)
        self.assertGreater(share(self.folded(), r"^(first|second);.*;in_thread;split;"), 0.95)

    def test_a_process_whose_first_thread_has_ended_is_unwound(self):
        running = subprocess.Popen(["ktoll-stacks", "orphan", "0.8"])
        self.addCleanup(running.wait)
        time.sleep(0.1)
        self.assertGreater(share(self.folded(*DWARF, "-b", "-p", running.pid), ";in_thread;split;"),
                           0.95)


@needs_root
class OffCpu(Case):
    NAPS = ["--", "ktoll-stacks", "naps", 0.4]

    def assertTimes(self, rows, **seconds):
        """A sleep can overrun on a busy host, and never falls short."""
        for function, least in seconds.items():
            ns = sum(row["total_ns"] for row in rows if row["function"] == function)
            self.assertTrue(0.9e9 * least <= ns <= 1.4e9 * least, (function, ns))

    def test_it_is_weighted_by_the_time_blocked(self):
        rows = self.page("profile", "-e", "offcpu-time", *DWARF, *self.NAPS)["rows"]
        self.assertTimes(rows, long_nap=0.4, short_naps=0.2)
        self.assertEqual(set(sums(rows, "samples", "work")), {"blocked"})
        self.assertNotIn("leaf", sums(rows, "samples", "function"))

    def test_it_adds_up_with_the_time_on_the_cpu(self):
        self.ktoll("record", "--off-cpu", "--command-only", *DWARF, *self.NAPS)
        self.assertTimes(self.page("profile")["rows"], long_nap=0.4, short_naps=0.2, split=0.4)
        self.assertTimes(self.page("profile", "-e", "offcpu-time")["rows"], naps=0.6)
        self.assertAlmostEqual(share(self.folded("--by", "work"), r"^blocked;.*;long_nap;"), 0.4,
                               delta=0.1)
        self.assertAlmostEqual(sum(self.folded().values()), 1e6, delta=3e5)

    def test_other_events_at_the_switch_change_nothing(self):
        self.assertTimes([
            row for row in self.page("profile", "-e", "cpu-clock,cs", "--off-cpu", *DWARF, *
                                     self.NAPS)["rows"] if "total_ns" in row
        ], long_nap=0.4)

    def test_a_named_task_that_is_blocked_already_counts_until_a_pause(self):
        sleeper = subprocess.Popen(["sleep", "60"])
        self.addCleanup(sleeper.wait)
        self.addCleanup(sleeper.kill)
        os.mkfifo(self.folder / "orders")
        script = "sleep 0.3; echo pause >orders; sleep 1; echo resume >orders; sleep 0.2"
        words = [
            "--off-cpu", *DWARF, "-p", sleeper.pid, "--control", "fifo:orders", "--", "sh", "-c",
            script
        ]
        self.ktoll("record", *words)
        for page in self.page("profile"), self.page("profile", *words):
            self.assertTimes(page["rows"], **{"[blocked earlier]": 0.5})

    def test_waiting_for_a_cpu_is_not_being_blocked(self):
        rows = self.page("profile", "-e", "offcpu-time", "--by", "comm", "--", "taskset", "-c",
                         min(os.sched_getaffinity(0)), "ktoll-stacks", "threads", 0.3)["rows"]
        times = sums(rows, "self_ns", "comm")
        self.assertGreater(times["ktoll-stacks"], 0.55e9)
        self.assertLess(times["first"] + times["second"], 0.05e9)

    def test_each_interval_has_its_part_of_a_long_sleep(self):
        sleeper = shutil.copy(shutil.which("sleep"), self.folder / "lone-sleeper")
        for flags in [], ["-a", "--comms", "lone-sleeper"]:
            pages = self.lines("profile", "--off-cpu", "--by", "work", "--interval", 0.2, *flags,
                               "--", sleeper, 0.9)
            for page in pages[1:3]:
                self.assertEqual(
                    self.row(page["rows"], work="blocked")["self_ns"], page["duration_ns"])

    def test_a_thread_that_is_still_blocked_at_the_end_counts(self):
        self.ktoll("record", "--off-cpu", "-d", 0.4, "--", "sleep", 5)
        page = self.page("profile", "--command-only", "--by", "work")
        self.assertAlmostEqual(
            self.row(page["rows"], work="blocked")["self_ns"], 0.4e9, delta=0.1e9)


@needs_root
class Loss(Case):
    def test_with_a_tiny_ring_kept_and_lost_are_all_that_was_emitted(self):
        script = f"kill -STOP $PPID; {writes(20000)}; kill -CONT $PPID"
        page = self.page("profile", "-e", "syscalls:sys_enter_write", "-m", 1, "--by", "comm", "--",
                         "sh", "-c", script)
        lost = page["lost"]["sample_ring_full"]
        self.assertGreater(lost, 19000)
        # The records of dd's own start and end are lost as well.
        self.assertIn(page["sampling"]["taken"] + lost - 20000, range(20))
        self.assertRegex(self.ktoll("record", "-e", "syscalls:sys_enter_write", "-m", 1,
                                    "--command-only", "--", "sh", "-c", script).stderr,
                         re.compile(r"lost \d{5} \(sample_ring_full"))
