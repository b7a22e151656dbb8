"""Other tools read what ktoll writes, and ktoll what perf writes here."""

import gzip
import json
import re
import shutil
import subprocess
import unittest

import scenes
from common import Case, needs_root, perf, perfs, sums

needs_perf = unittest.skipUnless(perfs(), "perf is not installed")


@needs_root
class Peers(Case):
    def record(self, *flags):
        self.ktoll("record", *flags, "--", "ktoll-load", "mix", "0.5")
        return [line for line in self.lines("dump") if "chain" in line]

    @needs_perf
    def test_perf_counts_the_same_samples(self):
        for flags in [], ["-z"]:
            samples = self.record(*flags)
            self.assertEqual(self.page("profile")["sampling"]["taken"], len(samples))
            for program in perfs():
                done = perf(program, "script", "-G", "-F", "event,ip,sym", cwd=self.folder)
                self.assertEqual(done.stdout.count(samples[0]["event"] + ":"), len(samples),
                                 done.stderr)
                self.assertIn("net_rx_action", done.stdout)

    @needs_perf
    def test_perf_reads_our_pipe(self):
        path = self.save(self.ktoll("record", "-o", "-", "--", "ktoll-load", "spin", "0.2").stdout)
        sampling = self.page("profile", "-i", path)["sampling"]
        for program in perfs():
            cat = subprocess.Popen(["cat", path], stdout=subprocess.PIPE)
            done = perf(program, "script", "-G", "-i", "-", stdin=cat.stdout)
            cat.communicate()
            self.assertEqual(done.stdout.count(f" {sampling['event']}:"), sampling["taken"],
                             done.stderr)

    @unittest.skipUnless(shutil.which("samply"), "samply is not installed")
    def test_samply_counts_the_same_samples_outside_idle(self):
        samples = self.record()
        subprocess.run(["samply", "import", "perf.data", "-s", "-o", "out.gz"], cwd=self.folder,
                       check=True, capture_output=True)
        threads = json.loads(gzip.decompress((self.folder / "out.gz").read_bytes()))["threads"]
        self.assertEqual(sum(thread["samples"]["length"] for thread in threads),
                         sum(sample["tid"] != 0 for sample in samples))

    @needs_perf
    def test_perf_kwork_and_perf_sched_read_an_export(self):
        self.record()
        self.ktoll("export", "--format", "perf", "-o", "kwork.data")
        ours = [row for row in self.page("report")["rows"] if row["name"] == "NET_RX"]
        task = max(self.page("top", "-i", "perf.data")["tasks"], key=lambda task: task["runs"])
        for program in perfs():
            report = perf(program, "kwork", "report", "-i", "kwork.data", cwd=self.folder).stdout
            theirs = re.findall(r"NET_RX:3 +\| (\d+) \| +([\d.]+) ms \| +(\d+)", report)
            self.assertEqual({int(cpu): int(count) for cpu, _, count in theirs},
                             +sums(ours, "count", "cpu"))
            for cpu, ms, _ in theirs:
                self.assertAlmostEqual(
                    float(ms) * 1e6,
                    self.row(ours, cpu=int(cpu))["wall_ns"], delta=501)
            latency = perf(program, "sched", "latency", "-p", "-i", "kwork.data",
                           cwd=self.folder).stdout
            count = re.search(rf":{task['tid']} +\|[^|]*\| +(\d+)", latency)[1]
            self.assertAlmostEqual(int(count), task["waits"], delta=task["waits"] / 100)

    @needs_perf
    def test_a_recording_of_this_boot_gets_its_names(self):
        for program in perfs():
            done = perf(program, "record", "-N", "-g", "-e", "cpu-clock", "-o", "perf.data", "--",
                        "sh", "-c", "ktoll-load spin 0.1; ktoll-load udp 0.2", cwd=self.folder)
            self.assertEqual(done.returncode, 0, done.stderr)
            stacks = "\n".join(self.folded())
            self.assertRegex(stacks, r"main;.*spin")
            self.assertIn("net_rx_action", stacks)

    @needs_perf
    def test_the_kernel_names_work_functions_as_its_list_does(self):
        done = perf(perfs()[0], "kwork", "record", "-o", "perf.data", "--", "sh", "-c",
                    "ktoll-load item 3x; ktoll-load mix 0.2; sync -f .", cwd=self.folder)
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = self.page("report")["rows"]
        self.assertIn("aio_poll_complete_work", [row["name"] for row in rows])
        self.assertEqual(rows, self.page("report", "--kallsyms", "/proc/kallsyms")["rows"])

    @needs_perf
    def test_perf_reads_our_made_up_big_endian_file_alike(self):
        scene = scenes.kernel_work(">")
        path = self.save(scene.file())
        for program in perfs():
            stats = perf(program, "report", "--stats", "-i", path).stdout
            self.assertEqual(int(re.search(r"SAMPLE events: +(\d+)", stats)[1]),
                             self.page("dump", "--stats", "-i", path)["records"]["SAMPLE"])
