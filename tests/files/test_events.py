"""Events, targets and orders from outside, for list, stat, record and profile."""

import json
import os
import signal
import subprocess
import time

from common import Case, needs_root, share, sums

WRITE = "syscalls:sys_enter_write"


def writes(count):
    return f"dd if=/dev/zero of=/dev/null count={count} status=none"


class BadInput(Case):
    def test_an_unknown_event_suggests_the_nearest(self):
        for typed, meant in [("cylces", "cycles"), ("page_fault", "page-faults"),
                             ("L1-dcache-load-miss", "L1-dcache-load-misses"),
                             *[("sched:sched_swich", "sched:sched_switch"),
                               ("sched_switch", "sched:sched_switch")] * (os.geteuid() == 0)]:
            self.refuses(f"the nearest: {meant}", "stat", "-e", typed, "--", "true", status=2)

    def test_a_bad_spelling_names_its_fault(self):
        for words, text in [
            (["-e", "{cs,faults"], "braces"),
            (["-e", "cs}"], "braces"),
            (["-e", "cs:x"], "not modifiers"),
            (["-e", "cs/period=5"], "closing slash"),
            (["-e", "cs/period=x/"], "no number"),
            (["-e", "cs/speed=1/"], "no term 'speed'"),
            (["-e", ","], "empty"),
            (["-e", "x" * 999], "at most"),
            (["--call-graph", "dwarf,70000"], "65528"),
            (["--call-graph", "lbr"], "fp, dwarf, none"),
            (["-j", "all"], "any_call"),
            (["-m", "0"], "one page"),
            (["-c", "-5"], "above 0"),
            (["--clockid", "tsc"], "boottime"),
            (["--control", "fifo:none"], "mkfifo"),
            (["--delay", "-1"], "--control"),
            (["--keep-stacks"], "--call-graph dwarf"),
            (["-e", "offcpu-time:u"], "no modifiers"),
            (["--wait-for", "true"], "something else starts"),
            (["--symfs", "none"], "no folder"),
        ]:
            self.refuses(text, "record", *words, "--", "true", status=2)

    @needs_root
    def test_a_limit_says_what_to_change(self):
        def limited(script):
            return subprocess.run(["sh", "-c", script], cwd=self.folder, capture_output=True,
                                  text=True).stderr

        self.assertIn("raise ulimit -n from 30",
                      limited("ulimit -n 30; ktoll stat -k none -e 'sched:*' -a -d 1"))
        self.assertIn("ulimit -l", limited(
            "ulimit -l 64; setpriv --bounding-set -ipc_lock ktoll record -k none -m 64M -d 1"))
        self.assertRegex(limited("ktoll record -F 5000000 -d 10ms"),
                         r"sampling at \d+ Hz, not 5000000.*lower -F")
        self.refuses("branch stacks take", "record", "-e", "cpu-clock", "--branch-any", "--",
                     "true")

    @needs_root
    def test_list_tells_what_works(self):
        events = self.page("list", "hw", "sw", "cache", "raw", "sched:sched_sw*")["events"]
        self.assertHas(self.row(events, name="page-faults"), kind="software", status="works",
                       detail="faults")
        self.assertHas(self.row(events, name="sched:sched_switch"), kind="tracepoint")
        for name in "cycles", "L1-dcache-loads":
            if self.row(events, name=name)["status"] == "works":
                self.assertGreater(
                    self.page("stat", "-e", name, "--", "true")["counters"][0]["count"], 0)
            else:
                self.refuses(f"cannot count {name}: ", "stat", "-e", name, "--", "true")
                self.refuses(f"cannot sample {name}: ", "record", "-e", name, "--", "true")
        self.refuses("the nearest: cycles", "list", "cylces")


@needs_root
class Sampling(Case):
    def events(self, *words, key="period"):
        """Live, and by way of a recording."""
        live = sums(self.page("profile", *words)["rows"], key, "event")
        self.ktoll("record", "--command-only", *words)
        return live, sums(self.page("profile")["rows"], key, "event")

    def test_tracepoints_are_sampled_each_time_or_by_a_period(self):
        events = f"{WRITE}, {WRITE}/period=100,name=some/"
        for samples in self.events("-e", events, "--", "taskset", "-c", 0,
                                   *writes(1000).split(), key="samples"):
            self.assertEqual(samples, {WRITE: 1000, "some": 10})
        self.assertHas(
            next(line["fields"] for line in self.lines("dump") if line.get("event") == WRITE),
            count=512)

    def test_user_and_kernel_code_are_told_apart(self):
        rows = self.page("profile", "-e", "cpu-clock:u,cpu-clock:k", "--by", "object",
                         "--call-graph", "none", "--", "ktoll-load", "udp", 0.3)["rows"]
        self.assertEqual(
            {(row["event"], row["object"].startswith("[") and row["object"] != "[vdso]")
             for row in rows}, {("cpu-clock:u", False), ("cpu-clock:k", True)})

    def test_a_group_has_its_counters_read_in_each_sample(self):
        for periods in self.events("-e", f"{{cpu-clock,{WRITE}}}:S", "--no-inherit", "--",
                                   *writes(500000).split()):
            self.assertAlmostEqual(periods[WRITE], 495000, delta=5000)
        self.assertEqual(set(sums(self.page("profile", "-e", WRITE)["rows"], "samples", "event")),
                         {WRITE})

    def test_a_recordings_events_go_by_the_names_that_made_them(self):
        events = "{cs,faults}:u,{cs,faults}:k,syscalls:sys_enter_writ[e]"
        self.ktoll("record", "-e", events, "-c", 1, "--command-only", "--", *writes(9).split())
        for chosen, names in [(events, {"faults:u", "faults:k", WRITE}), ("faults:k", {"faults:k"}),
                              ("syscalls:*", {WRITE})]:
            self.assertEqual(
                set(sums(self.page("profile", "-e", chosen)["rows"], "samples", "event")) -
                {"cs:k"}, names)
        self.refuses("no event 'bogus'", "profile", "-e", "faults,bogus")

    def test_folded_stacks_count_events_and_not_their_samples(self):
        stacks = self.folded("-e", "faults", "-c", 100, "--", "taskset", "-c", 0, "ktoll-stacks",
                             "faults", 0)
        self.assertAlmostEqual(sum(stacks.values()), 3100, delta=200)

    def test_a_comparison_is_of_one_event(self):
        command = ["--command-only", "--", "ktoll-stacks", "split", 0.2]
        self.ktoll("record", "-e", "faults,cpu-clock", *command)
        self.ktoll("record", "-e", "cpu-clock,faults", *command)
        rows = self.page("profile", "--diff", "perf.data.old")["rows"]
        self.assertGreater(self.row(rows, function="leaf")["old_percent"], 90)
        self.ktoll("record", "-e", "faults", *command)
        self.refuses("nothing to compare with cpu-clock", "profile", "-i", "perf.data.old",
                     "--diff", "perf.data")

    def test_a_process_is_known_by_its_whole_name(self):
        name = "a-name-of-over-fifteen-bytes"
        self.ktoll("record", "--command-only", "--", "sh", "-c",
                   f"{self.build(name)} threads 0.1; {self.folder / name} split 0.1")
        self.assertEqual(
            set(
                sums(
                    self.page("profile", "--by", "comm", "--comms", name)["rows"], "samples",
                    "comm")), {name[:15]})
        self.assertLess(self.page("profile", "--exclude", name)["sampling"]["samples"], 20)

    def test_children_are_followed_unless_that_is_turned_off(self):
        for flags, expected in ([], 101), (["--no-inherit"], 1):
            words = ["-e", WRITE, *flags, "--", "sh", "-c", f"{writes(100)}; echo"]
            self.assertEqual(self.page("profile", *words)["sampling"]["samples"], expected)
            self.assertEqual(self.page("stat", *words)["counters"][0]["count"], expected)

    def test_data_addresses_come_with_their_mappings(self):
        self.ktoll("record", "-e", "faults", "-c", 1, "--data", "--command-only", "--",
                   "ktoll-stacks", "faults", 0)
        self.assertHas(self.page("profile", "--by", "data,function")["rows"][0], samples=3000,
                       data="memfd:planted (deleted)", function="faults")
        rows = self.page("profile", "--by", "data_address", "--symbols", "faults")["rows"]
        self.assertEqual(len({row["data_address"]
                              for row in rows if "planted" in row["data"]}), 3000)
        self.assertIn(b"planted", self.ktoll("profile").stdout)

    def test_a_switch_is_of_the_thread_that_leaves(self):
        rows = self.page("profile", "-a", "-e", "cs", "-c", 1, "--command-only", "--by",
                         "comm,work", "--", "sh", "-c", "sleep 0.01")["rows"]
        self.assertEqual(set(sums(rows, "samples", "work")), {"task"})
        rows = self.page("profile", "-a", "-e", "cs", "-c", 1, "--by", "comm,work", "--comms",
                         "ktoll-stacks", "--", "ktoll-stacks", "naps", 0.05)["rows"]
        self.assertGreaterEqual(self.row(rows, work="task")["samples"], 11)

    def test_samples_can_have_another_clock(self):
        before = time.time_ns()
        self.ktoll("record", "--clockid", "CLOCK_REALTIME", "--command-only", "--", "ktoll-stacks",
                   "split", 0.7)
        page = self.page("profile")
        self.assertIn(page["start_ns"], range(before, time.time_ns() - page["duration_ns"]))
        self.assertAlmostEqual(page["sampling"]["samples"], 700, delta=70)
        self.assertHas(page, truncated=False)
        self.refuses("the edges of kernel work", "report")

    def test_threads_are_left_out_by_name_or_id(self):
        spinner = subprocess.Popen(["ktoll-load", "spin", "5"], stdout=subprocess.DEVNULL)
        self.addCleanup(spinner.wait)
        self.addCleanup(spinner.kill)
        recorder = self.ktoll("record", "--exclude", f"fir*, {spinner.pid}", "--exclude-self", "--",
                              "sh", "-c", "echo $PPID; exec ktoll-stacks threads 0.2").stdout
        rows = self.page("profile", "--by", "tid")["rows"]
        self.assertEqual({"first", "second", "spin"} & set(sums(rows, "samples", "comm")),
                         {"second"})
        self.assertNotIn(int(recorder), sums(rows, "samples", "pid"))
        self.assertNotIn(
            "second",
            sums(
                self.page("profile", "--by", "comm", "--exclude", "second")["rows"], "samples",
                "comm"))

    def test_it_waits_for_a_program_and_ends_with_it(self):
        name = self.build(f"awaited-for-long-{os.getpid()}")
        waiting = subprocess.Popen(
            ["ktoll", "profile", "--format", "folded", "--wait-for", name.name],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.assertIn("waiting for", waiting.stderr.readline())
        subprocess.run([name, "split", "1"], check=True)
        stacks = {
            line: int(line.split()[-1])
            for line in waiting.communicate(timeout=30)[0].splitlines()
        }
        self.assertGreater(sum(stacks.values()), 100)
        self.assertEqual(share(stacks, "^awaited-for-lon;"), 1)

    def test_it_starts_pauses_resumes_and_stops_on_orders(self):
        for name in "orders", "acks":
            os.mkfifo(self.folder / name)
        # Each order is one write, and the last before a pause is counted.
        steps = [1000, "start", 20, "pause", 3000, "resume", 400, "disable", "stop"]
        script = "; ".join(
            writes(step) if isinstance(step, int) else f"echo {step} >orders; read -r ack <acks"
            for step in steps) + "; exec sleep 60"
        words = [
            "-e", WRITE, "--control", "fifo:orders,acks", "--delay", -1, "--command-only", "--",
            "sh", "-c", script
        ]
        self.ktoll("record", *words)
        self.assertIn(self.page("profile")["sampling"]["samples"], range(420, 425))
        self.assertIn(self.page("stat", *words)["counters"][0]["count"], range(420, 425))

    def test_a_killed_recording_still_names_its_events(self):
        recorder = subprocess.Popen([
            "ktoll", "record", "-e", f"{WRITE},cs", "--command-only", "--", "sh", "-c",
            f"{writes(50)}; sleep 1.5; kill -KILL $PPID"
        ], cwd=self.folder, stderr=subprocess.DEVNULL)
        self.assertEqual(recorder.wait(30), -signal.SIGKILL)
        self.assertEqual(sums(self.page("profile")["rows"], "samples", "event")[WRITE], 50)

    def test_a_user_without_privilege_records_and_counts_a_command(self):
        if int(open("/proc/sys/kernel/perf_event_paranoid").read()) != 2:
            self.skipTest("kernel.perf_event_paranoid is not 2")
        done = subprocess.run([
            "sh", "-ec", """cp "$(command -v ktoll)" "$(command -v ktoll-stacks)" .; chmod 777 .
            as="setpriv --reuid 65534 --regid 65534 --clear-groups ./ktoll"
            $as record --call-graph dwarf -- ./ktoll-stacks split 0.2
            $as stat --json -- ./ktoll-stacks split 0.2"""
        ], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertGreater(share(self.folded(), "main;split;.*leaf"), 0.9)
        page = json.loads(done.stdout)
        self.assertGreater(self.row(page["counters"], event="task-clock")["count"], 0.19e9)
        self.assertNotIn("toll", page)
        self.assertIn("user code only", page["notes"][0])


@needs_root
class Stat(Case):
    def test_a_commands_counts_rates_and_toll(self):
        page = self.page("stat", "--", "ktoll-stacks", "split", 0.3)
        clock, faults = (self.row(page["counters"], event=name)
                         for name in ("task-clock", "page-faults"))
        self.assertAlmostEqual(clock["value"], 310, delta=60)
        self.assertAlmostEqual(clock["rate"], clock["count"] / page["duration_ns"], places=5)
        self.assertAlmostEqual(faults["rate"], faults["count"] / clock["count"] * 1e9, places=2)
        toll = page["toll"]
        self.assertGreater(toll["toll_ns"], 0)
        self.assertAlmostEqual(toll["self_ns"] + toll["toll_ns"], clock["count"],
                               delta=clock["count"] / 10)
        self.assertRegex(
            self.ktoll("stat", "--", "true").stdout.decode(),
            r"(?s)\d +task-clock.*toll that was paid")

    def test_the_toll_is_of_the_threads_that_are_counted(self):
        script = "sleep 0.7; ktoll-stacks split 0.2; true"
        running = subprocess.Popen(["sh", "-c", script])
        self.addCleanup(running.wait)
        for words, ns in (["-p", running.pid], 2e8), (["--no-inherit", "--", "sh", "-c",
                                                       script], 0):
            page = self.page("stat", "-e", "task-clock", *words)
            for found in page["counters"][0]["count"], page["toll"]["self_ns"]:
                self.assertAlmostEqual(found, ns, delta=5e7)

    def test_a_rate_leaves_out_the_time_before_a_delay(self):
        page = self.page("stat", "--delay", 300, "-e", "cpu-clock", "-C", 0, "-d", 0.6)
        self.assertAlmostEqual(page["counters"][0]["rate"], 1, delta=0.1)

    def test_counts_for_each_cpu(self):
        cpus = sorted(os.sched_getaffinity(0))
        script = f"taskset -c {cpus[0]} {writes(70000)}; taskset -c {cpus[-1]} {writes(30000)}"
        counts = sums(
            self.page("stat", "-A", "-e", WRITE, "--", "sh", "-c", script)["counters"], "count",
            "cpu")
        self.assertEqual(+counts,
                         {cpus[0]: 70000, cpus[-1]: 30000} if len(cpus) > 1 else {cpus[0]: 100000})
        (whole, ) = self.page("stat", "-C", cpus[0], "-e", WRITE, "--", "sh", "-c",
                              script)["counters"]
        self.assertGreaterEqual(whole["count"], 70000)

    def test_threads_that_end_all_at_once_are_counted_or_lost(self):
        script = ("import os, threading, time\nthreading.stack_size(1 << 16)\n"
                  "for _ in range(3000): threading.Thread(target=time.sleep, args=[99]).start()\n"
                  "os.kill(os.getppid(), 19)\n"
                  "os.system(f'(sleep 1; kill -CONT {os.getppid()}) &')\n"
                  "os._exit(0)")
        page = self.page("stat", "--per-thread", "-e", "task-clock", "--", "/usr/bin/python3", "-c",
                         script)
        self.assertTrue(len(page["counters"]) > 3000 or page["lost"]["sample_ring_full"])

    def test_counts_for_each_thread(self):
        script = f"{writes(7)}; {writes(300)}; echo"
        rows = self.page("stat", "--per-thread", "-e", WRITE, "--", "sh", "-c", script)["counters"]
        self.assertEqual(sorted((row["comm"], row["count"]) for row in rows),
                         [("dd", 7), ("dd", 300), ("sh", 1)])
        running = subprocess.Popen(["ktoll-stacks", "threads", "0.7"])
        self.addCleanup(running.wait)
        time.sleep(0.1)
        times = sums(
            self.page("stat", "--per-thread", "-e", "task-clock", "-p", running.pid)["counters"],
            "count", "comm")
        self.assertGreater(min(times["first"], times["second"]), 100 * times["ktoll-stacks"] + 1e8)

    def test_intervals_add_up_to_the_whole(self):
        pages = self.lines("stat", "-I", 100, "-e", WRITE, "--", "sh", "-c",
                           f"{writes(5)}; sleep 0.35; {writes(60)}")
        counts = [page["counters"][0]["count"] for page in pages]
        self.assertEqual((sum(counts), counts[0], counts[2]), (65, 5, 0))
