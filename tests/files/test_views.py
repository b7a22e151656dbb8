"""The views, on made-up recordings whose figures are worked out by hand."""

import subprocess

import made
import scenes
from common import EVERY_CLASS, Case, figures, sums
from scenes import US


class OfPerf(Case):
    def setUp(self):
        super().setUp()
        self.file = ["-i", self.save(scenes.kernel_work(turns=10).file())]
        self.names = ["--kallsyms", self.save(scenes.KALLSYMS, "kallsyms")]

    def test_tracepoints_give_each_class_its_figures(self):
        page = self.page("report", *self.file, *self.names)
        self.assertEqual(page["lost"]["total"], 0)
        found = {(row["name"], row["kind"]): (row["count"], row["wall_ns"], row["self_ns"],
                                              row["wait"]["total_ns"]) for row in page["rows"]}
        each = {("disk", "handler"): (2, 2, None), ("nic", "handler"): (5, 5, None),
                ("nic", "irq_thread"): (20, 20, 13), ("local_timer", "vector"): (4, 4, None),
                ("TASKLET", "softirq"): (10, 3, 6), ("tasklet_fn", "tasklet"): (7, 7, None),
                ("work_fn", "work"): (40, 10, 50)}
        self.assertEqual(found, {key: (10, *(us and 10 * us * US for us in times))
                                 for key, times in each.items()})
        self.assertHas(self.row(page["rows"], name="disk"), declined=10, line_count=10,
                       line_unhandled=0)
        self.assertHas(self.row(page["rows"], name="work_fn"), off_cpu_ns=300 * US)
        self.assertEqual(self.row(page["rows"], name="work_fn")["wait"]["held_ns"], 20 * US)

    def test_top_has_the_ledger_and_who_paid(self):
        page = self.page("top", *self.file)
        self.assertHas(page["cpus"][0], irq_ns=270 * US, softirq_ns=100 * US, workqueue_ns=100 * US,
                       task_ns=522 * US, idle_ns=0, steal_ns=None)
        self.assertHas(self.row(page["tasks"], comm="app"), pid=7, toll_ns=170 * US, cgroup=None)

    def test_windows_and_intervals_add_up(self):
        whole = sums(self.page("report", *self.file)["rows"], "self_ns", "name", "kind")
        pages = self.lines("report", *self.file, "--time", ",2.000455")
        pages += self.lines("report", *self.file, "--time", "2.000455,")
        self.assertEqual(sums((row for page in pages for row in page["rows"]), "self_ns", "name",
                              "kind"), whole)
        path = self.save(scenes.kernel_work(turns=45).file())
        pages = self.lines("top", "-i", path, "--interval", "1ms")
        self.assertEqual([page["duration_ns"] // US for page in pages], [1000] * 4 + [492])
        for page in pages:
            self.assertEqual(sum(value for key, value in page["cpus"][0].items()
                                 if key[:-3] in ("task", "workqueue", "softirq", "irq", "idle")),
                             page["duration_ns"])
        self.refuses("ends at 2.004492", "report", "-i", path, "--time", "3,")
        self.refuses("only starts at 2.000000", "report", "-i", path, "--time", ",1")

    def test_timehist_has_the_tracepoints_stacks(self):
        lines = self.lines("timehist", "-g", *self.file, *self.names, "-k", "softirq")
        self.assertEqual(len(lines), 10)
        self.assertHas(lines[0], start_ns=2000010000, wall_ns=10 * US, comm="app", stack=["traced"])

    def test_what_a_recording_lacks_is_named(self):
        bare = ["-i", self.save(scenes.kernel_work(switches=False).file())]
        self.refuses("sched:sched_switch", "top", *bare)
        page = self.page("summary", *bare)
        self.assertIn("lacks sched:sched_switch", " ".join(page["notes"]))
        self.assertHas(page, cpus=[], tasks=[])
        self.assertHas(self.row(page["rows"], kind="work"), wall_ns=80 * US, off_cpu_ns=None)
        samples = ["-i", self.save(scenes.hiperf().file())]
        self.refuses("irq:softirq_entry and _exit", "report", *samples)
        self.refuses("only ktoll's own", "profile", *samples, "--cgroup", "/a")
        self.refuses("only hw-cpu-cycles", "profile", *samples, "-e", "faults")

    def test_a_recording_of_some_tasks_has_no_ledger(self):
        scene = scenes.kernel_work()
        scene.add(73, scene.words(1, 7, 0, 0))
        scene.records.insert(1, scene.records.pop())
        file = ["-i", self.save(scene.file())]
        self.refuses("sched:sched_switch of whole CPUs", "top", *file)
        self.assertIn("with -a", " ".join(self.page("report", *file)["notes"]))

    def test_overwritten_rings_start_each_at_its_own_time(self):
        scene = scenes.kernel_tracepoints("<", True, [made.FLAG_WRITE_BACKWARD])
        start = len(scene.records)
        scenes.add_turns(scene, 0, range(8, 10))
        scenes.add_turns(scene, 1, range(10))
        scene.records[start:] = reversed(scene.records[start:])
        page = self.page("top", "-i", self.save(scene.file()))
        self.assertEqual([cpu["elapsed_ns"] for cpu in page["cpus"]], [192 * US, 992 * US])
        self.assertEqual(page["lost"]["total"], 0)

    def test_sampled_tracepoints_are_noted(self):
        scene = scenes.kernel_tracepoints("<", True, [made.FLAG_FREQ])
        self.refuses("without perf's -F", "report", "-i", self.save(scene.file()), status=0)

    def test_lost_records_break_no_pairs(self):
        scene = scenes.kernel_work(turns=3)
        start = next(at for at, record in enumerate(scene.records)
                     if scene.words(2 * scenes.SECOND + 111 * US) in record)
        scene.side(2, scene.words(1, 9), 2 * scenes.SECOND + 191 * US)
        scene.records[start:start + 8] = [scene.records.pop()]
        page = self.page("report", "-i", self.save(scene.file()))
        self.assertHas(page["lost"], total=9, ring_full=9)
        self.assertHas(self.row(page["rows"], name="TASKLET"), count=2, wall_ns=20 * US)
        inside = self.page("report", "-i", "made.data", "--time", "2.00012,2.00015")
        self.assertEqual(inside["lost"]["ring_full"], 1)

    def test_another_boots_names_are_never_used(self):
        page = self.page("report", *self.file)
        self.assertEqual(self.row(page["rows"], kind="work")["name"], hex(scenes.WORK_FN))
        self.assertIn("another boot", " ".join(page["notes"]))
        moved = self.save(scenes.KALLSYMS.replace("ffffffff81", "ffffffff91"), "moved")
        self.refuses("is of another boot", "report", *self.file, "--kallsyms", moved)

    def compile(self, name, source, *flags):
        subprocess.run(["gcc", "-nostdlib", "-xc", "-", *flags, "-o", self.folder / name],
                       input=source.encode(), check=True, stderr=subprocess.DEVNULL)
        return self.folder / name

    def test_a_vmlinux_is_moved_to_where_the_kernel_was(self):
        kernel = self.compile(
            "vmlinux", '''asm(".text; _text: .skip 0x100; .type work_fn, %function;"
            "work_fn: .skip 16; .size work_fn, 16");''', "-static")
        page = self.page("report", *self.file, "--vmlinux", kernel)
        self.assertEqual(self.row(page["rows"], kind="work")["name"], "work_fn")
        self.refuses("holds no symbols", "report", *self.file, "--vmlinux", self.names[1])

    def test_programs_are_named_only_by_the_build_that_was_recorded(self):
        (self.folder / "root").mkdir()
        program = self.compile("root/app", '''asm(".text; .type found, %function;"
            "found: .skip 8192; .size found, 8192");''', "-shared", "-Wl,--build-id=0xabcdef01")
        for build_id, path, flags, function in (("abcdef01", str(program), [],
                                                 "found"), ("abcdef02", str(program), [], "[app]"),
                                                (None, str(program), [], "[app]"),
                                                ("abcdef01", "/app", ["--symfs", "root"],
                                                 "found"), ("abcdef02", "/app", ["--symfs",
                                                                                 "root"], "[app]")):
            scene = made.Made()
            scene.event("cycles", 0, 0)
            scene.mmap(7, 0x400000, 0x4000, 0, path)
            scene.sample(1, 5, 0, 7, 0x401800, misc=made.USER)
            if build_id:
                entry = scene.pack("i24s", -1, bytes.fromhex(build_id)) + made.text(path)
                scene.features[2] = scene.pack("IHH", 0, made.USER, 8 + len(entry)) + entry
            self.assertEqual(self.folded("-i", self.save(scene.file()), *flags),
                             {f":7;{function}": 1})

    def test_each_event_is_profiled_apart_and_weighed_by_period(self):
        scene = made.Made()
        scene.event("cycles:u", 0, 0, hz=100)
        scene.event("faults", 1, 2)
        for event, tid, period in (1, 7, 1), (1, 7, 2), (1, 8, 97), (2, 7, 1):
            scene.sample(event, 5, 0, tid, 1, misc=made.USER, period=period)
        file = ["-i", self.save(scene.file())]
        rows = self.page("profile", *file, "--by", "comm")["rows"]
        self.assertEqual([(row["event"], row["comm"], row["samples"], row["period"])
                          for row in rows], [("cycles:u", ":8", 1, 97), ("cycles:u", ":7", 2, 3),
                                             ("faults", ":7", 1, 1)])
        self.assertRegex(
            self.ktoll("profile", *file).stdout, rb"(?s)97.00% +1 +:8.*Samples of faults")
        self.assertEqual(self.folded(*file, "-e", "faults"), {":7;[unknown]": 1})
        self.assertEqual(sum(self.folded(*file, "-e", "cycles").values()), 3)

    def test_an_export_reads_back_the_same(self):
        self.ktoll("export", "--format", "perf", *self.file, *self.names, "-o", "again.data")
        for view in "report", "top":
            pages = [self.page(view, *EVERY_CLASS, *source)
                     for source in (self.file + self.names, ["-i", "again.data"])]
            self.assertEqual(*map(figures, pages))


class OfOurs(Case):
    def test_a_recording_made_from_the_manual_is_read(self):
        for pipe in False, True:
            path = self.save(scenes.own(pipe))
            page = self.page("summary", "-i", path)
            self.assertHas(page, start_ns=scenes.SECOND, duration_ns=4 * scenes.SECOND,
                           truncated=False, notes=["a note"])
            self.assertHas(page["lost"], total=8, ring_full=8)
            self.assertHas(self.row(page["rows"], name="work_fn"), count=4, wall_ns=400 * US,
                           workqueue="events")
            self.assertHas(self.row(page["tasks"], comm="app"), cgroup="/a", toll_ns=80 * US)
            self.assertHas(page["cpus"][0], steal_ns=4000)
            self.assertHas(page["unfinished"][0], name="work_fn", state="waiting")
            self.assertEqual(self.folded("-i", path, "--by", "work"), {"softirq:NET_RX;app;hot": 4})

    def test_a_seek_reads_only_the_names_of_what_it_passes(self):
        data = scenes.own()
        window = ["top", "--time", "4.0000001,"]
        expected = figures(self.page(*window, "-i", self.save(scenes.own(pipe=True))))
        first_edges = data.index(made.ZSTD_HEAD, data.index(made.ZSTD_HEAD) + 1)
        path = self.save(data[:first_edges] + b"junk" + data[first_edges + 4:])
        self.refuses("does not unpack", "top", "-i", path)
        self.assertEqual(figures(self.page(*window, "-i", path)), expected)
