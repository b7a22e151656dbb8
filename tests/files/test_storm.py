"""storm, and the views by cgroup: on made-up recordings that are worked out, and on this host."""

import os
import unittest

import scenes
from common import Case, sums
from scenes import SECOND, US


class Worked(Case):
    def setUp(self):
        super().setUp()
        self.file = ["-i", self.save(scenes.kernel_work(turns=10).file()),
                     "--kallsyms", self.save(scenes.KALLSYMS, "kallsyms")]

    def line(self, name, returned, count, every_us, us, start=2 * SECOND):
        out = scenes.kernel_tracepoints("<", True)
        for time in range(start, start + count * every_us * US, every_us * US):
            out.hit("irq:irq_handler_entry", time, 0, 7, 5, name)
            out.hit("irq:irq_handler_exit", time + us * US, 0, 7, 5, returned)
        return out

    def test_a_line_has_its_handlers_its_thread_and_what_it_set_off(self):
        storm, work = self.page("storm", *self.file)["storms"]
        self.assertHas(storm, name="nic", irq=5, count=10, self_ns=270 * US, set_off_ns=100 * US,
                       cpu=0, handled_percent=100, unhandled=False, device=None)
        self.assertAlmostEqual(storm["peak_percent"], 100 * 370 / 992, places=2)
        self.assertEqual(storm["gap"]["p50_ns"], 100 * US)
        self.assertEqual(sums(storm["handlers"], "self_ns", "name", "kind"), {
            ("disk", "handler"): 20 * US, ("nic", "handler"): 50 * US,
            ("nic", "irq_thread"): 200 * US})
        self.assertEqual(sums(storm["set_off"], "self_ns", "name"),
                         {"TASKLET": 30 * US, "tasklet_fn": 70 * US})
        self.assertHas(storm["woken"][0], comm="irq/5-nic", count=10)
        self.assertHas(storm["tasks"][0], comm="app", toll_ns=170 * US, behind_ns=200 * US)
        # The timer only queued this, so it is a source by itself.
        self.assertHas(work, name="work_fn", self_ns=100 * US, count=10)

    def test_the_threshold_and_the_filters_choose(self):
        def names(*words):
            return [storm["name"] for storm in self.page("storm", *self.file, *words)["storms"]]

        self.assertEqual(names("--threshold", "3"), ["nic", "work_fn", "local_timer"])
        self.assertEqual(names("--threshold", "3%", "-C", "1"), ["local_timer"])
        self.assertEqual(names("-k", "workqueue"), ["work_fn"])
        self.assertEqual(names("-n", "disk"), ["nic"])
        self.assertIn(b"There is no storm",
                      self.ktoll("storm", *self.file, "--threshold=50").stdout)

    def test_intervals_and_windows_add_up(self):
        path = self.save(scenes.kernel_work(turns=45).file())
        for pages in (self.lines("storm", "-i", path, "--interval", "1ms"),
                      [self.page("storm", "-i", path, "--time", window)
                       for window in (",2.002030", "2.002030,")]):
            self.assertEqual(sum(page["storms"][0]["total_ns"] for page in pages), 45 * 37 * US)

    def test_a_short_storm_in_a_long_calm_is_found(self):
        out = self.line(b"burst", 1, 1000, 1000, 300)
        out.hit("irq:softirq_raise", 60 * SECOND, 0, 7, 3)
        (storm,) = self.page("storm", "-i", self.save(out.file()))["storms"]
        self.assertAlmostEqual(storm["peak_percent"], 30, delta=0.1)
        self.assertEqual([step["count"] for step in storm["timeline"][:2]], [1000, 0])

    def test_a_line_that_goes_unhandled_is_a_storm_however_light(self):
        for count, found in (99, 0), (100, 1):
            page = self.page("storm", "-i", self.save(self.line(b"deaf", 0, count, 1000, 1).file()))
            self.assertEqual([storm["unhandled"] for storm in page["storms"]], [True] * found)

    def test_a_thread_that_never_rests_is_a_storm(self):
        out = self.line(b"nic", 2, 1, 1, 1)
        out.hit("sched:sched_switch", 2 * SECOND + 2 * US, 0, 7, b"app", 7, 0, b"irq/5-nic", 9)
        out.hit("irq:softirq_raise", 4 * SECOND, 0, 9, 3)
        (storm,) = self.page("storm", "-i", self.save(out.file()))["storms"]
        self.assertGreater(storm["peak_percent"], 99.9)

    def test_a_hostile_name_reaches_no_terminal_and_no_command(self):
        path = self.save(self.line(b"$(reboot)\x1b[2J\n", 0, 100, 10, 5).file())
        self.assertNotIn(b"\x1b", self.ktoll("storm", "-i", path).stdout)
        advice = self.page("storm", "-i", path)["storms"][0]["advice"]
        self.assertEqual([line["command"] for line in advice],
                         ["dmesg | grep 'irq 5: nobody cared'", "ktoll timehist -d 1 -C 0"])

    def test_only_our_own_recordings_have_cgroups(self):
        for view in "storm", "report", "latency", "timehist", "top", "summary":
            self.refuses("tell of cgroups", view, *self.file, "--by", "cgroup")


@unittest.skipIf(os.geteuid(), "tracing takes root")
class Live(Case):
    def test_a_sender_is_the_cause_of_its_packets_live_and_in_a_file(self):
        load = ["--", "ktoll-load", "udp", "20000x"]
        wanted = ["storm", "-n", "NET_RX", "--threshold", "0.01"]
        self.ktoll("record", "--causes", *load)
        for page in self.page(*wanted, *load), self.page(*wanted, "-i", "perf.data"):
            (storm,) = page["storms"]
            self.assertGreater(sums(storm["causes"], "count", "comm")["udp"], 19000)
            self.assertGreaterEqual(self.row(storm["polls"], device="[backlog]")["packets"], 20000)
            self.assertNotIn(storm["causes"][0]["tid"], [task["tid"] for task in storm["tasks"]])

    def test_a_sleeper_is_behind_its_timers(self):
        page = self.page("storm", "-k", "irq", "--threshold", "0.01", "--", "ktoll-load", "timer",
                         "2000x")
        callbacks = [line for storm in page["storms"] for line in storm["callbacks"]]
        self.assertGreater(sums(callbacks, "count", "function")["hrtimer_wakeup"], 1900)
        self.assertNotIn("perf_swevent_hrtimer", [line["function"] for line in callbacks])

    def test_a_recording_without_causes_says_how_to_get_them(self):
        self.ktoll("record", "-d", "50ms")
        self.assertIn("record --causes", self.ktoll("storm", "-i", "perf.data").stderr)

    def test_each_view_splits_a_cgroups_toll_and_wait(self):
        load = ["--", "ktoll-load", "mix", "0.3"]
        self.ktoll("record", *load)
        for view in "top", "summary", "report", "latency":
            for source in load, ["-i", "perf.data"]:
                page = self.page(view, "--by", "cgroup", *source)
                tolls = sums(page["tolls"], "toll_ns", "cgroup")
                busiest = max(page["cgroups"], key=lambda cgroup: cgroup["waits"])
                self.assertAlmostEqual(tolls[busiest["path"]], busiest["toll_ns"],
                                       delta=busiest["toll_ns"] / 20)
                self.assertLessEqual(sum(busiest["waited"].values()), busiest["wait_ns"])
                self.assertGreater(sum(busiest["waited"].values()), 0)
        spans = self.lines("timehist", "--by", "cgroup", "-i", "perf.data", "-n", "NET_RX")
        tasks = self.page("top", "-i", "perf.data", "--command-only")["tasks"]
        sender = self.row(tasks, comm="udp")
        self.assertEqual({span["cgroup"] for span in spans if span.get("tid") == sender["tid"]},
                         {sender["cgroup"]})
