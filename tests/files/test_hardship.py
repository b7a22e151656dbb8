"""Every live command on a host that is short of things, or in a folder that others write to."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import scenes
from common import PROGRAMS, RECORDED, Case, needs_root

NOBODY = 65534
STEPS = 300
LOAD = ["--", "ktoll-load", "udp", f"{STEPS}x"]
VIEWS = ["summary", "report", "latency", "top", "storm", "profile", "stat", "timehist"]
MIB = 1 << 20


@needs_root
class Hardship(Case):
    def limited(self, what, limit, *words):
        """It works, or says in a line why not. Returns whether it worked."""
        done = subprocess.run(["ktoll", *words, *LOAD], cwd=self.folder, capture_output=True,
                              text=True, timeout=60,
                              preexec_fn=lambda: resource.setrlimit(what, (limit, limit)))
        if done.returncode:
            self.assertIn(done.returncode, (1, 127), (words, limit, done.stderr))
            self.assertRegex(done.stderr, "(?i)memory|open files|shared libraries|a thread",
                             (words, limit))
        elif words[0] in ("summary", "record"):
            page = json.loads(done.stdout) if words[0] == "summary" else self.page("summary", "-i",
                                                                                   "perf.data")
            self.assertGreaterEqual(
                sum(row["count"] for row in page["rows"] if row["name"] == "NET_RX"), STEPS)
        return not done.returncode

    def starve(self, what, limits):
        for words in (["summary", "--json"], ["record"], ["stat"], ["export", "-o", "a.html"],
                      ["profile", "--call-graph", "dwarf"]):
            worked = [self.limited(what, limit, *words) for limit in limits]
            self.assertEqual((worked[0], worked[-1]), (False, True), words)
        self.assertLessEqual({path.name.removesuffix(".old") for path in self.folder.iterdir()},
                             {"perf.data", "a.html"})

    def test_with_few_descriptors(self):
        self.starve(resource.RLIMIT_NOFILE,
                    [*range(4, 40, 3), *range(40, 160, 22), 1024 + 32 * os.cpu_count()])

    def test_with_little_memory(self):
        self.starve(resource.RLIMIT_DATA, [*range(MIB, 48 * MIB, 3 * MIB), 1 << 40])

    def test_nine_thousand_new_threads_each_have_a_row(self):
        script = ("import os, threading, time\nthreading.stack_size(1 << 16)\n"
                  "for _ in range(9000): threading.Thread(target=time.sleep, args=[99]).start()\n"
                  "time.sleep(0.5)\nos._exit(0)")
        page = self.page("top", "--command-only", "--", "/usr/bin/python3", "-c", script)
        self.assertEqual((len(page["tasks"]), page["lost"]["table_full"]), (9001, 0))

    def test_a_reader_that_leaves_ends_it(self):
        for words in (*([view, "--interval", "0.1"] for view in VIEWS[:-1]), ["timehist", "-b"],
                      ["record", "-o", "-"]):
            with subprocess.Popen(["ktoll", *words], stdout=-1, stderr=-1) as child:
                child.stdout.read(1)
                child.stdout.close()
                self.assertIn(child.wait(30), (0, 1) if "-" in words else (0,), words)

    def test_a_closed_or_full_stdout_is_a_failure(self):
        for view in VIEWS:
            for where in ">&-", ">/dev/full":
                done = subprocess.run(f"ktoll {view} -d 0.05 {where}", shell=True, text=True,
                                      capture_output=True, timeout=30)
                self.assertEqual(done.returncode, 1, (view, where, done.stderr))
                self.assertIn("cannot write", done.stderr)

    def test_with_nothing_open_no_message_lands_in_the_recording(self):
        subprocess.run(f"ktoll record {' '.join(LOAD)} <&- >&- 2>&-", shell=True, cwd=self.folder)
        self.assertNotIn(b"ktoll: ", (self.folder / "perf.data").read_bytes())
        self.assertFalse(self.page("report")["truncated"])

    def test_several_at_once_outlive_one_that_is_killed(self):
        children = [subprocess.Popen(["ktoll", view, "-b", "--json"], stdout=-1, stderr=-1)
                    for view in ("summary", "report", "latency", "summary")]
        for child in children:
            self.addCleanup(child.kill)
            self.assertIn(b"tracing", child.stderr.readline())
        children[-1].kill()
        children.pop().communicate()
        subprocess.run(LOAD[1:], stdout=subprocess.DEVNULL, check=True)
        for child in children:
            child.send_signal(signal.SIGINT)
            rows = json.loads(child.communicate()[0])["rows"]
            self.assertGreaterEqual(sum(row["count"] for row in rows if row["name"] == "NET_RX"),
                                    STEPS)


class Allocations(Case):
    def test_one_that_fails_changes_no_figure_in_silence(self):
        shim = self.build("scarce.so", "-shared", "-fPIC", source=PROGRAMS / "scarce.c")

        def run(words, number):
            return subprocess.run(["ktoll", *words.split(), "-i", RECORDED], capture_output=True,
                                  env={**os.environ, "LD_PRELOAD": shim, "KTOLL_FAIL": str(number)})

        for words in ("summary", "storm", "top --json", "timehist -g", "profile", "dump",
                      *(f"export -o - --format {to}" for to in ("html", "perfetto", "pprof"))):
            whole, failures = run(words, 0), 0
            for number in (*range(1, 80), *range(80, int(whole.stderr.split()[-1]), 23)):
                done = run(words, number)
                self.assertIn(done.returncode, (0, 1, 2), (words, number))
                failures += bool(done.returncode)
                self.assertTrue(b"memory" in done.stderr or done.stdout == whole.stdout or
                                b"memory" in done.stdout, (words, number, done.stderr))
            self.assertGreater(failures, 10)


@needs_root
class SharedFolder(Case):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o1777)
        (self.folder / "private").mkdir()
        self.secret = self.save(scenes.own(), "private/secret")

    def plant(self, name, target=None):
        path = self.folder / name
        path.symlink_to(target) if target else os.mkfifo(path)
        os.lchown(path, NOBODY, NOBODY)

    def tearDown(self):
        self.assertEqual(self.secret.read_bytes(), scenes.own())
        self.assertEqual([path for path in self.secret.parent.iterdir() if path.is_file()],
                         [self.secret])

    def test_a_planted_link_is_not_followed(self):
        os.mkfifo(self.folder / "private/fifo")
        for name, target in (("perf.data", self.secret), ("sub", "private"),
                             ("orders", "private/fifo")):
            self.plant(name, target)
        for words in (["record", "-d", 0.01], ["record", "-d", 0.01, "-o", "sub/new"], ["report"],
                      ["report", "-i", "sub/secret"], ["record", "--last", 1, "-o", "sub/new"],
                      ["export", "-i", self.secret, "--format", "html", "-o", "perf.data"]):
            self.refuses("a link that another user put", *words)
        self.refuses("a link that another user put", "stat", "--control", "fifo:orders", status=2)

    def test_nor_is_one_behind_a_link_or_in_a_folder_of_the_planters(self):
        self.plant("trap", self.secret)
        (self.folder / "mine").symlink_to("trap")
        (self.folder / "theirs").mkdir()
        os.chown(self.folder / "theirs", NOBODY, NOBODY)
        self.plant("theirs/trap", self.secret)
        for path in "mine", self.folder / "mine", "theirs/trap":
            self.refuses("a link that another user put", "report", "-i", path)

    def test_a_folder_that_becomes_a_link_leads_nowhere_else(self):
        (self.folder / "theirs").mkdir()
        os.chown(self.folder / "theirs", NOBODY, NOBODY)
        self.ktoll("record", "-o", "theirs/secret", "--", "sh", "-c",
                   "mv theirs moved; ln -s private theirs")
        self.assertFalse(self.page("report", "-i", "moved/secret")["truncated"])

    def test_a_planted_fifo_gets_no_recording(self):
        self.plant("perf.data")
        self.refuses("a FIFO that another user put", "record", "-d", 0.01)

    def test_links_at_names_that_it_makes_up_are_left_or_replaced(self):
        for name in "perf.data.old", "perf.data.1":
            self.plant(name, self.secret)
        self.save("earlier", "perf.data")
        self.ktoll("record", "-d", 0.01)
        self.assertEqual((self.folder / "perf.data.old").read_text(), "earlier")
        self.ktoll("record", "--last", 1, "--", "sh", "-c", "kill -USR1 $PPID; sleep 0.3")
        self.assertFalse(self.page("report", "-i", "perf.data.2")["truncated"])

    def test_its_users_own_links_work(self):
        Path(self.folder / "mine").symlink_to("private")
        (self.folder / "far").symlink_to(self.folder / "mine/../mine//secret")
        (self.folder / "loop").symlink_to("loop")
        for path in "mine/secret", "far", "/proc/self/cwd/far", "/dev/stdin":
            self.assertTrue(self.page("report", "-i", path, stdin=scenes.own(pipe=True))["rows"])
        self.refuses("Too many levels", "report", "-i", "loop")
        self.refuses("Not a directory", "report", "-i", "far/")
        self.refuses("too long", "report", "-i", "x" * 300)
