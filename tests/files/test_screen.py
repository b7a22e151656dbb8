"""The screen of top, in a tmux server of each test's own."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import scenes
from common import RECORDED, Case, needs_root


@unittest.skipUnless(shutil.which("tmux"), "tmux is not installed")
class Screen(Case):
    def tmux(self, *words):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *words],
                              check=True, capture_output=True, text=True, cwd=self.folder).stdout

    def start(self, *words, size=(80, 24), variables=""):
        script = (f"echo before; stty -g >modes; env LC_ALL=C.UTF-8 {variables} "
                  "sh -c 'echo $$ >pid;"
                  f"exec \"$@\"' sh ktoll top {shlex.join(map(str, words))}; echo status $?;"
                  "stty -g | cmp - modes && echo restored; sleep 100")
        self.tmux("new", "-d", "-x", str(size[0]), "-y", str(size[1]), "sh", "-c",
                  f"trap : INT QUIT; {script}")
        self.addCleanup(subprocess.run, ["tmux", "-S", self.folder / "tmux", "kill-server"],
                        capture_output=True)

    def shows(self, pattern, *keys):
        if keys:
            self.tmux("send", *keys)
        deadline = time.monotonic() + 30
        while not re.search(pattern, text := self.tmux("capture-pane", "-p"), re.M | re.S):
            self.assertLess(time.monotonic(), deadline, f"no {pattern} in\n{text}")
            time.sleep(0.05)
        return text

    def assert_restored(self, status):
        self.shows(rf"^before$.*status {status}\nrestored")
        self.assertEqual(self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}"), "0 1\n")

    def pid(self):
        return int((self.folder / "pid").read_text())

    def test_the_figures_are_the_jsons(self):
        page = self.page("summary", "--by", "work", "-i", RECORDED)

        def share(ns):
            return rf" +{100 * ns / page['duration_ns']:.2f}%"

        def rate(count):
            return rf" +{round(count * 1e9 / page['duration_ns'])}"

        self.start("-i", RECORDED, size=(150, 60))
        text = self.shows(" all .*q quit")
        for cpu in page["cpus"]:
            kernel = cpu["irq_ns"] + cpu["softirq_ns"] + cpu["workqueue_ns"]
            task = 100 * cpu["task_ns"] / cpu["elapsed_ns"]
            self.assertRegex(text, rf"\n +{cpu['cpu']} \S+ +{task:.1f}"
                                   rf"% +{100 * kernel / cpu['elapsed_ns']:.1f}%")
        for row in page["rows"]:
            self.assertRegex(text, rf"{row['class']} +{row['name']}\S*( \(\w+\))?"
                                   f"{rate(row['count'])}{share(row['self_ns'])}")
        text = self.shows("TID", "Tab")
        for task in page["tasks"]:
            self.assertRegex(text, f"{task['tid']} +{re.escape(task['comm'])}{rate(task['runs'])}" +
                             "".join(share(task[f"{key}_ns"])
                                     for key in ("self", "toll", "inline", "wait", "behind")))
        text = self.shows("THROTTLED", "3")
        for cgroup in page["cgroups"]:
            self.assertRegex(text, f"{cgroup['name']}{rate(cgroup['waits'])}"
                                   f"{share(cgroup['self_ns'])}{share(cgroup['toll_ns'])}")

    def test_keys_sort_filter_and_help(self):
        rows = self.page("report", "--by", "work", "-i", RECORDED)["rows"]
        self.start("-i", RECORDED)
        self.shows(f"WAIT P99.*?\n\\S* *{rows[0]['name']}")
        self.shows(f"WAIT P99[^\n]*\n\\S* *{max(rows, key=lambda row: row['count'])['name']}", "<")
        text = self.shows(rf"1 of {len(rows)} with /net_r$", "/", "net_rq", "BSpace", "Enter")
        self.assertEqual([row["name"] for row in rows if row["name"] in text], ["NET_RX"])
        self.shows("only rows with this", "?")
        self.shows(rf"\({len(rows)}\)", "?", "Escape")
        self.tmux("send", "q")
        self.assert_restored(0)

    def test_an_open_row_has_its_functions_victims_and_histograms(self):
        self.start("-i", self.save(scenes.own()), size=(80, 40))
        self.shows("NET_RX")
        self.shows(r"Inside NET_RX.* 4 +100.00% +hot +\[kernel\].*Who paid.* 7 +app +40.0 us.*"
                   r"a.service.*NET_RX: wall time\n 8.19 us .. 16.4 us +4 .*NET_RX: wait",
                   "/", "NET", "Enter", "Enter")
        self.shows("Kernel work", "Escape")
        self.shows("nic:5", "Escape")
        self.shows(r"Inside app.*What took its time.*irq +nic:5 +40.0 us", "2", "Enter")

    def test_it_fits_each_size(self):
        self.start("-i", RECORDED, size=(140, 40))
        self.shows("WAIT MAX.*q quit")
        for width, height in (80, 24), (20, 5), (2, 2), (100, 30):
            self.tmux("resize-window", "-x", str(width), "-y", str(height))
            if width >= 80:
                self.shows(r"\A(?=.*NAME [^\n]* P99 [^\n]*WAIT P99)"
                           rf"([^\n]*\n){{{height - 1}}}Enter open")

    def test_many_cpus_become_a_heat_map(self):
        out = scenes.kernel_tracepoints("<", True)
        for cpu in range(256):
            for time_us, name in (0, "entry"), (60 if cpu == 70 else 2, "exit"), (99, "entry"):
                out.hit(f"irq_vectors:local_timer_{name}", scenes.SECOND + time_us * scenes.US, cpu,
                        0, 236)
        self.start("-i", self.save(out.file()), variables="NO_COLOR=1 LC_ALL=C")
        self.shows(r"^   0 -{64}\n  64 -{6}#-{57}\n 128 -{64}\n 192 -{64}\n.*^  70 i+\.+ .*"
                   "local_timer")

    def test_no_color_means_none(self):
        for variables, has_colour in ("NO_COLOR=1", False), ("NO_COLOR=", True):
            self.start("-i", RECORDED, variables=variables)
            self.shows("■■" if has_colour else r"ttt+w*s*i+")
            painted = self.tmux("capture-pane", "-pe")
            self.assertEqual(bool(re.search(r"\x1b\[(\d;)*3[0-8]", painted)),
                             has_colour)
            self.tmux("rename-session", "old" + variables)

    def test_names_stay_text(self):
        self.start("-i", self.save(scenes.own(names=scenes.HOSTILE)), size=(200, 40))
        self.shows(r"<img src=x onerror=alert\(1\)>.*")
        self.shows(r"<!--<script>;a\\x0ab 7.*</script>;\\x0a\\x1b\[2J.*&lt;<b>\"'\\x1b\[31m",
                   "/", "NET", "Enter", "Enter")
        self.shows(r"lost: 8.*lost 8 \(ring_full\).*a note", "?")
        self.assertNotEqual(self.tmux("display", "-p", "#{pane_title}"), "t\n")
        self.shows(r"lost 8 \(ring_full\).*note: a note.*status 0", "q")

    def test_the_terminal_comes_back_however_it_ends(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGABRT, signal.SIGSEGV:
            self.start("-i", RECORDED)
            self.shows("local_timer")
            os.kill(self.pid(), number)
            self.assert_restored(0 if number in (signal.SIGINT, signal.SIGTERM) else 128 + number)
            self.tmux("rename-session", number.name)
        self.start("-i", "nowhere")
        self.shows("ktoll: nowhere: ")
        self.assert_restored(1)

    def test_a_terminal_that_cannot_have_it_gets_the_table(self):
        self.start("-i", RECORDED, size=(100, 70), variables="TERM=dumb")
        self.shows("Where the time went.*status 0")

    @needs_root
    def test_live_it_samples_only_while_a_row_is_open(self):
        def samples():
            return any("perf_event" in os.readlink(fd)
                       for fd in Path(f"/proc/{self.pid()}/fd").iterdir())

        load = self.enterContext(subprocess.Popen(["ktoll-load", "udp", "100"],
                                                  stdout=subprocess.DEVNULL))
        self.addCleanup(load.kill)
        self.start("--interval", "0.3")
        self.shows(r"NET_RX +\d{4,} [^\n]*[▁-▇]{3}$")
        self.assertFalse(samples())
        paused = self.shows("PAUSED", "Space").split("\n")[1:]
        time.sleep(1)
        self.assertEqual(self.shows("PAUSED").split("\n")[1:], paused)
        self.shows(r"Inside NET_RX, over.*\d+ +[\d.]+% +\w+ +\[kernel\]", "/", "NET_RX", "Enter",
                   "Enter")
        self.assertTrue(samples())
        self.shows("Kernel work", "Escape")
        before = self.shows("NET_RX")
        while self.shows("NET_RX") == before:
            time.sleep(0.05)
        self.assertFalse(samples())
        pid = self.pid()
        self.tmux("kill-server")
        for _ in range(200):
            if not Path(f"/proc/{pid}/fd/0").is_symlink():
                return
            time.sleep(0.05)
        self.fail("ktoll outlives its terminal")
