"""Every layout and record of perf.data, in files that are made up here."""

import gzip
import subprocess

import made
import scenes
from common import EVERY_CLASS, Case, figures


class Layouts(Case):
    def summary(self, path, **options):
        return figures(self.page("summary", *EVERY_CLASS, "-i", path, **options))

    def test_every_layout_gives_the_same_figures(self):
        expected = self.summary(self.save(scenes.kernel_work(turns=20).file()))
        for order in "<>":
            scene = scenes.kernel_work(order, turns=20)
            packed = subprocess.run(["zstd"], input=scene.pipe(), capture_output=True).stdout
            for data in (scene.file(), scene.pipe(), scene.file(81), scene.file(83), scene.pipe(81),
                         scene.pipe(83), gzip.compress(scene.file()), packed,
                         scenes.kernel_work(order, turns=20, rounds=False).file()):
                self.assertEqual(self.summary(self.save(data)), expected)
                self.assertEqual(self.summary("-", stdin=data), expected)

    def directory(self, turns):
        folder = self.folder / "threads.data"
        folder.mkdir()
        (folder / "data").write_bytes(scenes.kernel_tracepoints("<", True).file())
        for cpu in 0, 1:
            scene = scenes.kernel_tracepoints("<", True)
            scene.records.clear()
            scenes.add_turns(scene, cpu, range(turns))
            (folder / f"data.{cpu}").write_bytes(scene.data())
        return folder

    def test_a_directory_is_merged_by_time(self):
        self.assertEqual(self.summary(self.directory(20)),
                         self.summary(self.save(scenes.kernel_work(turns=20).file())))

    def test_a_large_file_without_rounds_is_put_in_order(self):
        turns = 14000
        path = self.save(scenes.kernel_work(turns=turns, rounds=False).file())
        self.assertGreater(path.stat().st_size, 20 << 20)
        for source in path, self.directory(turns):
            page = self.page("latency", "-i", source)
            self.assertEqual(page["lost"]["total"], 0)
            self.assertHas(self.row(page["rows"], kind="work")["wait"], count=turns,
                           total_ns=turns * 50000)

    def test_a_record_comes_back_as_the_same_bytes(self):
        for scene in (scenes.every_record(), scenes.every_record(">"), scenes.kernel_work(">"),
                      scenes.hiperf(), scenes.simpleperf()):
            counts = subprocess.check_output(["ktoll-rewrite", self.save(scene.file())]).split()
            self.assertEqual(list(map(int, counts)), [len(scene.records)] * 2)

    def test_every_field_of_a_sample_is_decoded(self):
        for order in "<>":
            lines = self.lines("dump", "-i", self.save(scenes.every_record(order).file()))
            self.assertHas(lines[0], byte_order="big" if order == ">" else "little", layout="file")
            self.assertHas(lines[0]["events"][0], name="cycles", frequency=99, attr_size=200)
            times = {"enabled_ns": 20, "running_ns": 10}
            self.assertHas(
                self.row(lines, event="cycles"), ip=hex(scenes.TEXT + 4), pid=7, tid=7, time=100,
                addr="0xadd0", id=1, stream_id=77, cpu=1, period=1000, raw="01020304", hw_index=3,
                values=[{"value": 5, **times, "id": 1, "lost": 0},
                        {"value": 6, **times, "id": 2, "lost": 3}],
                chain=[hex(made.IN_KERNEL), hex(scenes.TEXT + 4), hex(made.IN_USER), "0x400010"],
                branches=[{"from": "0x10", "to": "0x20", "mispredicted": 1, "predicted": 0,
                           "in_transaction": 0, "abort": 0, "cycles": 9, "kind": 0}],
                branch_counters=[11], user_regs=["0xa", "0xb"], server_pids=[300, 301],
                stack_bytes=16, stack_used=8, weight=1, weight2=2, weight3=3, data_src="0xda7a",
                transaction="0x7a", intr_regs=["0xc", "0xd"], phys_addr="0xf000", cgroup=33,
                data_page_size=4096, code_page_size=8192, aux_bytes=8, more_bytes=None)
            self.assertHas(self.row(lines, event="faults"), user_abi=0, user_regs=[], stack_bytes=0,
                           values=[{"value": 5, "enabled_ns": 20, "id": 2}], stack_used=None,
                           weight=44, more_bytes=None)

    def test_every_type_of_record_is_decoded(self):
        expected = {
            "MMAP": {
                "address": "0x500000",
                "path": "/lib/old.so"
            },
            "LOST": {
                "lost": 3
            },
            "COMM": {
                "comm": "a\x1b[31m\"\ufffd"
            },
            "FORK": {
                "ppid": 1,
                "time": 55
            },
            "EXIT": {
                "tid": 7
            },
            "THROTTLE": {
                "time": 12
            },
            "UNTHROTTLE": {
                "stream_id": 77
            },
            "READ": {
                "values": [{
                    "value": 5,
                    "enabled_ns": 20,
                    "running_ns": 10,
                    "id": 1,
                    "lost": 0
                }]
            },
            "AUX": {
                "length": "0x20"
            },
            "ITRACE_START": {
                "tid": 7
            },
            "LOST_SAMPLES": {
                "lost": 4
            },
            "SWITCH": {
                "more_bytes": None
            },
            "SWITCH_CPU_WIDE": {
                "other_tid": 8
            },
            "NAMESPACES": {
                "devices_and_inodes": [4, 41, 4, 42]
            },
            "KSYMBOL": {
                "length": 64,
                "name": "bpf_prog_x"
            },
            "BPF_EVENT": {
                "id": 9
            },
            "CGROUP": {
                "id": 33,
                "path": "/a/b"
            },
            "TEXT_POKE": {
                "bytes": "90eb00"
            },
            "AUX_OUTPUT_HW_ID": {
                "hw_id": 6
            },
            "AUXTRACE": {
                "length": 24
            },
            "UNKNOWN_4242": {
                "more_bytes": 3
            },
        }
        for order in "<>":
            lines = self.lines("dump", "-i", self.save(scenes.every_record(order).file()))
            for kind, fields in expected.items():
                self.assertHas(self.row(lines, type=kind), **fields)
            self.assertHas(self.row(lines, path="/bin/a"), major=8, inode=99, prot=5)
            self.assertHas(self.row(lines, path="/bin/b"), build_id="ab" * 4 + "00" * 16,
                           inode=None)
            self.assertHas(self.row(lines, type="SWITCH")["sample_id"], time=20, cpu=1)

    def test_unknown_records_are_counted_and_names_stay_text(self):
        path = self.save(scenes.every_record().file())
        self.assertEqual(self.page("dump", "--stats", "-i", path)["records"]["UNKNOWN_4242"], 1)
        page = self.page("profile", "-i", path)
        self.assertIn("1 records of unknown types", " ".join(page["notes"]))
        self.assertHas(page["lost"], sample_ring_full=7, sampler_throttled=1)
        for command in "dump", "profile":
            self.assertNotIn(b"\x1b", self.ktoll(command, "-i", path).stdout)

    def test_tracepoint_fields_come_from_the_files_formats(self):
        for order in "<>":
            lines = self.lines("dump", "-i", self.save(scenes.kernel_work(order, turns=1).pipe()))
            self.assertHas(self.row(lines, time=2000003000, cpu=0)["fields"], irq=5, name="nic")
            self.assertHas(self.row(lines, time=2000092000)["fields"], common_pid=8, prev_state=128,
                           prev_comm="kworker/0:1", next_pid=7)

    def test_arrays_and_damaged_lines_in_a_format(self):
        scene = made.Made()
        scene.tracepoint("a:b", [("u16 pair[2]", "4s"), ("struct x *p", "Q"), ("s8 small", "b"),
                                 ("unsigned char mac[ETH_ALEN]", "6s"), ("[ ( ", "I"),
                                 ("__data_loc u32[] list", "loc")])
        scene.hit("a:b", 1, 0, 7, b"\1\0\2\0", 255, -2, b"abcdef", 0, b"\5\0\0")
        self.assertHas(self.lines("dump", "-i", self.save(scene.file()))[1]["fields"], pair=[1, 2],
                       p="0xff", small=-2, mac="616263646566", list=[5])

    def test_hiperfs_stacks_symbols_and_server_pids(self):
        path = self.save(gzip.compress(scenes.hiperf().file()))
        self.assertEqual(self.folded("-i", path), {"com.example.a.long.name;caller;leaf": 3})
        self.assertHas(self.row(self.lines("dump", "-i", path), time=10), server_pids=[300],
                       chain=[hex(made.IN_USER), "0x400010", "0x400110"])

    def test_simpleperfs_symbols(self):
        self.assertEqual(self.folded("-i", self.save(scenes.simpleperf().file())),
                         {"app;in_a": 1, "app;in_b": 1, "app;work_fn": 1})


class BadInput(Case):
    def test_a_file_cut_anywhere_gives_what_is_whole(self):
        for data in scenes.kernel_work().file(), scenes.own(), scenes.own(pipe=True):
            for size in range(8, len(data), 97):
                done = self.ktoll("report", "--json", "-i", self.save(data[:size]))
                self.assertIn(b'"truncated":true', done.stdout)
                self.assertRegex(done.stderr, r"whole up to byte \d+")

    def test_a_cut_pipe_gives_the_spans_before_the_cut(self):
        data = scenes.kernel_work(turns=10).pipe()
        page = self.page("report", "-i", "-", stdin=data[:-1500])
        self.assertHas(page, truncated=True)
        self.assertEqual(self.row(page["rows"], kind="work")["count"], 9)
        last = self.lines("dump", "-i", self.save(data[:-3]))[-1]
        self.assertHas(last, type="END", truncated=True, whole_bytes=len(data) - 8)

    def test_a_cut_charges_nothing_for_the_time_that_is_missing(self):
        data = scenes.own(pipe=True)
        page = self.page("top", "-i", self.save(data[:data.rindex(made.ZSTD_HEAD)]))
        self.assertHas(page, duration_ns=3 * scenes.SECOND, truncated=True, unfinished=[])
        page = self.page("top", "-i", self.save(data[:-8]))
        self.assertHas(page, duration_ns=4 * scenes.SECOND, truncated=True)
        scene = scenes.kernel_work(turns=1)
        scenes.add_turns(scene, 0, range(1, 50))
        scene.hit("irq:softirq_entry", 2 * scenes.SECOND + 10 * scenes.US, 1, 0, 3)
        page = self.page("top", "-i", self.save(scene.pipe() + b"\x09"))
        self.assertHas(page["cpus"][1], softirq_ns=0, elapsed_ns=10 * scenes.US)

    def test_an_unfinished_file_is_scanned(self):
        for tail in b"", b"\x09\0\0", bytes(4096):
            path = self.save(scenes.hiperf().file(finished=False) + tail)
            self.assertHas(self.page("dump", "--stats", "-i", path), truncated=True,
                           records={"MMAP": 1, "COMM": 1, "SAMPLE": 3})

    def test_a_cut_gzip_gives_what_is_whole(self):
        data = gzip.compress(scenes.kernel_work(turns=200).pipe())
        page = self.page("report", "-i", self.save(data[:len(data) * 3 // 4]))
        self.assertTrue(page["truncated"])
        self.assertIn(self.row(page["rows"], kind="work")["count"], range(100, 200))

    def test_damage_is_named_with_its_offset(self):
        scene = scenes.kernel_work()
        good, start = scene.file(), scene.data_offset()
        for at, damage, text in (
                (0, b"ELF", "at byte 0: it is no perf.data"), (8, b"\x33", "at byte 8"),
                (16, b"\xff" * 8, "at byte 16"), (32, b"\xff" * 8, "at byte 24"),
                (48, b"\xff" * 8, "at byte 40"),
                (start + 6, b"\4\0", f"at byte {start}: a record of 4 bytes"),
                (start + 6, b"\x28\0", f"at byte {start}: this MMAP record of 40 bytes")):
            path = self.save(good[:at] + damage + good[at + len(damage):])
            for command in "report", "dump":
                self.refuses(text, command, "-i", path)
        packed = scene.file(81)
        self.refuses(f"at byte {start}: compressed data is damaged", "report", "-i",
                     self.save(packed[:start + 8] + b"junk" + packed[start + 12:]))

    def test_what_is_no_recording_is_named(self):
        self.refuses("it is empty", "report", "-i", self.save(b""))
        self.refuses("no perf.data", "report", "-i", self.save("hello\n"))
        self.refuses("No such file", "report", "-i", "missing")
        self.refuses("it is a folder", "report", "-i", self.folder)
        self.refuses("format version 2", "report", "-i", self.save(scenes.own(version=2)))
