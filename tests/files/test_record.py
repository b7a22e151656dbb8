"""ktoll record, on the running kernel."""

import os
import re
import signal
import subprocess
import time

from common import EVERY_CLASS, Case, figures, needs_root, sums


def net_rx_count():
    with open("/proc/softirqs") as file:
        return sum(map(int, re.search(r"NET_RX:(.*)", file.read())[1].split()))


@needs_root
class Record(Case):
    def start(self, *words):
        recorder = subprocess.Popen(["ktoll", "record", *words], cwd=self.folder, text=True,
                                    stderr=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self.addCleanup(recorder.communicate)
        self.addCleanup(recorder.kill)
        while "tracing" not in recorder.stderr.readline():
            self.assertIsNone(recorder.poll())
        return recorder

    def in_namespace(self, script):
        return subprocess.run(["unshare", "-m", "sh", "-ec", script], cwd=self.folder, text=True,
                              capture_output=True, timeout=120)

    def test_a_storm_is_recorded_whole(self):
        for flags in [], ["-z"], ["-o", "-"]:
            before = net_rx_count()
            piped = self.ktoll("record", *flags, "--", "ktoll-load", "udp", "200000x").stdout
            most = net_rx_count() - before
            page = self.page("summary", "-i", "-" if "-" in flags else "perf.data", stdin=piped)
            self.assertHas(page["lost"], ring_full=0, sample_ring_full=0, unmatched_edge=0)
            self.assertFalse(page["truncated"])
            self.assertIn(sums(page["rows"], "count", "name")["NET_RX"], range(200000, most + 1))
            self.assertIn("softirq:NET_RX", sums(page["functions"], "samples", "work"))
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()),
                         ["perf.data", "perf.data.old"])
        self.assertEqual((self.folder / "perf.data").stat().st_mode & 0o777, 0o600)

    def test_it_gives_the_figures_of_a_live_view_beside_it(self):
        recorder = self.start()
        live = self.page("top", "--", "ktoll-load", "pipe", "50000x")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(30), 0)
        window = ",".join(f"{live['start_ns'] + ns}ns" for ns in (0, live["duration_ns"]))
        recorded = self.page("top", "-i", "perf.data", "--time", window)["tasks"]
        busy = [task for task in live["tasks"] if task["comm"] == "pipe"]
        self.assertEqual(len(busy), 2)
        for task in busy:
            same = self.row(recorded, tid=task["tid"])
            self.assertHas(same, comm=task["comm"], cgroup=task["cgroup"], pid=task["pid"])
            self.assertAlmostEqual(same["runs"], task["runs"], delta=5)
            self.assertAlmostEqual(same["self_ns"], task["self_ns"], delta=task["self_ns"] / 10)

    def test_it_reads_the_same_without_root_the_programs_or_proc(self):
        script = 'cp "$(command -v ktoll-load)" . && ./ktoll-load spin 0.3 && ./ktoll-load udp 0.2'
        self.ktoll("record", "--", "sh", "-c", script)
        (self.folder / "ktoll-load").unlink()
        here = self.ktoll("profile", "--command-only", "--format", "folded").stdout.decode()
        self.assertRegex(here, r"main;.*spin")
        self.assertIn("net_rx_action", here)
        there = self.in_namespace(
            'cp "$(command -v ktoll)" .; chmod 755 .; mount -t tmpfs none /proc; '
            "setpriv --reuid 65534 ./ktoll profile --command-only --format folded -i - <perf.data")
        self.assertEqual(there.stdout, here, there.stderr)

    def test_a_seek_gives_the_figures_of_a_full_read(self):
        self.ktoll("record", "-z", "--", "ktoll-load", "mix", "3")
        data = (self.folder / "perf.data").read_bytes()
        # With that bit cleared, the file has no index.
        self.save(data[:72 + 30] + bytes([data[72 + 30] & ~1]) + data[72 + 31:], "plain.data")
        start = self.page("report")["start_ns"]
        for offset in 1.3e9, 2.1e9, 2.6e9:
            window = ["--time", f"{start + offset}ns,{start + offset + 3e8}ns"]
            for view in "report", "top":
                self.assertEqual(*(figures(self.page(view, *EVERY_CLASS, *window, "-i", name))
                                   for name in ("perf.data", "plain.data")))

    def test_a_kill_loses_under_a_second(self):
        recorder = self.start()
        self.assertEqual(subprocess.call(["ktoll-load", "udp", "1.7"], stdout=subprocess.DEVNULL),
                         0)
        recorder.kill()
        killed = time.monotonic_ns()
        page = self.page("summary", "-i", "perf.data")
        self.assertTrue(page["truncated"])
        self.assertLess(killed - page["start_ns"] - page["duration_ns"], 1e9)
        self.assertIn("net_rx_action", sums(page["functions"], "total_samples", "function"))

    def test_it_stops_at_its_size_limit(self):
        done = self.ktoll("record", "--max-size", "1.5M", "--", "ktoll-load", "udp", "60")
        self.assertIn("size limit", done.stderr)
        self.assertIn((self.folder / "perf.data").stat().st_size, range(1 << 20, 3 << 19))
        self.assertHas(self.page("report"), truncated=False)

    def test_it_stops_before_the_disk_is_full(self):
        done = self.in_namespace(
            "mkdir small; mount -t tmpfs -o size=3m none small; cd small; "
            "ktoll record -- ktoll-load udp 60; cp perf.data ..; stat -fc %a .")
        self.assertIn("the disk is nearly full", done.stderr)
        self.assertGreater(int(done.stdout), 20)
        self.assertHas(self.page("report"), truncated=False)

    def test_a_write_that_fails_leaves_what_was_whole(self):
        done = self.in_namespace("ulimit -f 4000; ktoll record -- ktoll-load udp 60")
        self.assertEqual(done.returncode, 1)
        self.assertIn("File too large", done.stderr)
        self.assertGreater(sums(self.page("report")["rows"], "count", "name")["NET_RX"], 10000)

    def test_a_failed_start_leaves_the_last_recording(self):
        self.save("the last", "perf.data")
        self.refuses("No such file", "record", "--", "/no/such/program", status=127)
        self.refuses("No such file", "record", "-d", "1", "--kallsyms", "missing")
        self.refuses("cannot write no/folder", "record", "-d", "1", "-o", "no/folder")
        crowd = [subprocess.Popen(["sleep", "60"]) for _ in range(300)]
        try:
            self.refuses("too small", "record", "-d", "1", "--max-size", "64K")
        finally:
            for sleeper in crowd:
                sleeper.kill()
                sleeper.wait()
        other = self.save("ffffffff00000000 T _text\n", "other")
        self.refuses("another boot", "record", "-d", "1", "--kallsyms", other)
        other.unlink()
        self.assertIn("CAP_", self.in_namespace(
            "setpriv --bounding-set -bpf,-perfmon,-sys_admin ktoll record -d 1").stderr)
        self.assertEqual([(path.name, path.read_text()) for path in self.folder.iterdir()],
                         [("perf.data", "the last")])

    def test_it_does_not_write_through_a_link(self):
        (self.folder / "perf.data").symlink_to(self.save("mine", "target"))
        self.ktoll("record", "-d", "10ms")
        self.assertEqual((self.folder / "target").read_text(), "mine")
        self.assertHas(self.page("report"), truncated=False)
        (self.folder / "device").symlink_to("/dev/null")
        self.refuses("is a link", "record", "-d", "10ms", "-o", "device")

    def test_ctrl_c_and_a_hang_up_finish_the_recording(self):
        recorder = self.start()
        recorder.send_signal(signal.SIGHUP)
        self.assertEqual(recorder.wait(30), 0)
        self.assertHas(self.page("report"), truncated=False)
        both = subprocess.Popen(
            ["sh", "-c", "trap : INT; ktoll record -o - | ktoll report --json -i -"],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
        self.assertIn(b"tracing", both.stderr.readline())
        time.sleep(0.2)
        os.killpg(both.pid, signal.SIGINT)
        self.assertIn(b'"truncated":false', both.communicate(timeout=30)[0])

    def test_a_stalled_recorder_shows_its_loss_in_each_window_of_the_gap(self):
        recorder = self.start()
        recorder.send_signal(signal.SIGSTOP)
        subprocess.run(["ktoll-load", "udp", "2.5"], stdout=subprocess.DEVNULL, check=True)
        ended = time.monotonic()
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.6)
        recorder.terminate()
        self.assertEqual(recorder.wait(30), 0)
        self.assertGreater(self.page("report")["lost"]["ring_full"], 10000)
        self.assertGreater(
            self.page("report", "--time", f"{ended - 0.2},{ended - 0.1}")["lost"]["ring_full"], 0)

    def test_only_the_named_threads_are_sampled(self):
        spinner = subprocess.Popen(["ktoll-load", "spin", "1"], stdout=subprocess.DEVNULL)
        self.ktoll("record", "-d", "0.3", "-p", spinner.pid)
        spinner.wait()
        samples = [line for line in self.lines("dump") if "chain" in line]
        self.assertGreater(len(samples), 20)
        self.assertEqual({sample["pid"] for sample in samples}, {spinner.pid})
        self.assertHas(self.page("profile")["sampling"], samples=len(samples), inferred=0)
