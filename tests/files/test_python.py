"""The Python module, and through it the library, on files and live."""

import collections
import gc
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
import unittest
import warnings
from pathlib import Path

import ktoll
import made
import scenes
from common import EVERY_CLASS, PROGRAMS, RECORDED, Case, needs_root, perf, perfs, sums
from scenes import SECOND, US
from test_reference import FOLDER, manifest, needs_folder

SHAPES = [("s8 tiny", "b"), ("u16 port", "H"), ("int small", "i"), ("s64 wide", "q"),
          ("u64 huge", "Q"), ("char name[8]", "8s"), ("__data_loc char[] path", "loc")]
VALUES = dict(tiny=-3, port=0xbeef, small=-70000, wide=-2**40, huge=2**64 - 2, name="eth0",
              path="/a/b")


def shapes(order):
    out = made.Made(order)
    out.tracepoint("made:shapes", SHAPES)
    out.comm(7, "seven")
    out.hit("made:shapes", SECOND, 1, 7,
            *(one.encode() if isinstance(one, str) else one for one in VALUES.values()))
    return out


def whole(event):
    return event.name, event.time, event.cpu, event.tid, event.comm, dict(event)


def flat(row):
    return {**row, **{f"wait_{key}": value for key, value in row.get("wait", {}).items()}}


class Quiet(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore", category=ktoll.LossWarning))


class Files(Quiet):
    def test_fields_have_their_width_and_sign_in_either_byte_order(self):
        for order in "<>":
            comm, event = ktoll.open(self.save(shapes(order).file()))
            self.assertEqual((comm.name, comm["comm"], comm.time), ("comm", "seven", 0))
            self.assertHas(dict(event), **VALUES, common_pid=7, sample_cpu=1)
            self.assertEqual(whole(event)[:5], ("made:shapes", SECOND, 1, 7, "seven"))
            self.assertEqual((event.port, event.host, event.type.facility, event.cycles),
                             (0xbeef, "made-up", "made", None))
            self.assertIn(event.raw, event.record)
            self.assertIn("'path': '/a/b'", repr(event))

    def test_arrays_sequences_and_reals_have_elements(self):
        for order in "<>":
            out = made.Made(order)
            out.tracepoint("made:lists", [("double ratio", "d"), ("float part", "f"),
                                          ("__data_loc s16[] steps", "I"), ("int pair[2]", "8s"),
                                          ("u8 mac[4]", "4s")])
            event, number, fields, text = out.formats["made:lists"]
            out.formats["made:lists"] = event, number, fields, text.replace(
                "size:8;\tsigned:0;\n\tfield:u8", "size:8;\tsigned:1;\n\tfield:u8").replace(
                "size:4;\tsigned:0;\n\tfield:int pair", "size:4;\tsigned:1;\n\tfield:int pair")
            out.sample(event, SECOND, rest=out.raw(out.pack(
                "HBBidfI2i4s3h", number, 0, 0, 0, 2.5, -0.25, 6 << 16 | 36, -1, 9, b"\1\2\3\4", 5,
                -6, 7)))
            (found,) = ktoll.open(self.save(out.file()))
            self.assertHas(dict(found), ratio=2.5, part=-0.25, steps=[5, -6, 7], pair=[-1, 9],
                           mac=b"\1\2\3\4")

    def test_every_record_has_the_fields_of_dump(self):
        for order in "<>":
            path = self.save(scenes.every_record(order).file())
            theirs = {line["type"].lower(): line for line in self.lines("dump", "-i", path)}
            ours = {event.name: event for event in ktoll.open(path)}
            self.assertGreater(len(ours), 18)
            for name in ours.keys() - {"sample", "unknown"}:
                for key, value in dict(ours[name]).items():
                    if isinstance(value, int) and key in theirs[name]:
                        self.assertEqual(value, int(str(theirs[name][key]), 0), (name, key))
            self.assertEqual(ours["comm"].comm, "a\x1b[31m\"\ufffd")
            self.assertNotIn("\x1b", repr(ours["comm"]))

    def test_cycles_undo_the_files_conversion(self):
        out = shapes("<")
        out.add(79, out.words(10, 512, 1000))
        out.records.insert(0, out.records.pop())
        *_, event = ktoll.open(self.save(out.file()))
        self.assertEqual(event.cycles, (SECOND - 1000) * 2)

    def test_events_come_in_order_and_outlive_their_reader(self):
        path = self.save(scenes.kernel_work(turns=3000).file())
        at_once = [whole(event) for event in ktoll.open(path, spans=True)]
        kept = list(ktoll.open(path, spans=True))
        gc.collect()
        self.assertEqual(list(map(whole, kept)), at_once)
        self.assertEqual([event.time for event in kept], sorted(event.time for event in kept))
        self.assertEqual(sum(event.name == "irq:irq_handler_entry" for event in kept), 6000)

    def test_edges_are_the_tracepoints_that_export_writes(self):
        self.ktoll("export", "--format", "perf", "-i", RECORDED, "-o", "plain.data")
        ours = [event for event in ktoll.open(RECORDED) if ":" in event.name]
        names = {event.name for event in ours}
        theirs = [event for event in ktoll.open(self.folder / "plain.data") if event.name in names]
        self.assertGreater(len(ours), 1000)
        self.assertEqual(len(ours), len(theirs))
        for one, other in zip(ours, theirs):
            self.assertEqual(whole(one)[:4], whole(other)[:4])
            self.assertHas(dict(other), **dict(one))

    def test_a_seek_gives_what_a_whole_reading_has_from_there(self):
        for data, times in ((scenes.own(), [4 * SECOND, 2 * SECOND + 30 * US, 9 * SECOND, 0]),
                            (scenes.kernel_work(turns=500).file(), [2030_000 * US, 2001_000 * US])):
            path = self.save(data)
            everything = list(map(whole, ktoll.open(path, spans=True)))
            with ktoll.open(path, spans=True) as reader:
                for time_ns in times:
                    reader.seek(time_ns)
                    self.assertEqual([whole(event) for event in reader if event.time],
                                     [one for one in everything if one[1] >= max(time_ns, 1)])

    def test_spans_are_timehists(self):
        theirs = self.lines("timehist", *EVERY_CLASS, "-i", RECORDED)
        table = ktoll.spans(RECORDED)
        self.assertEqual(len(table), len(theirs))
        self.assertGreater(len(table), 1000)
        keys = "start_ns", "end_ns", "cpu", "class", "name", "self_ns", "wait_ns"
        self.assertEqual(*(collections.Counter(tuple(row[key] for key in keys) for row in rows)
                           for rows in (table, theirs)))
        column = memoryview(table["self_ns"])
        self.assertEqual((column.format, sum(column)), ("q", sum(row["self_ns"] for row in theirs)))

    def test_statistics_are_the_commands(self):
        stats = ktoll.stats(RECORDED)
        report = self.page("report", *EVERY_CLASS, "-i", RECORDED)
        top = self.page("top", "-i", RECORDED)
        self.assertEqual(stats.end_ns - stats.start_ns, top["duration_ns"])
        for table, rows, keys in (
                (stats.works, report["rows"], "class name cpu count self_ns p99_ns wait_total_ns"),
                (stats.cpus, top["cpus"], "cpu task_ns irq_ns softirq_ns idle_ns"),
                (stats.tasks, top["tasks"], "tid comm self_ns wait_ns toll_ns"),
                (stats.cgroups, top["cgroups"], "path self_ns toll_ns")):
            self.assertTrue(rows)
            self.assertCountEqual(*([[flat(row).get(key) for key in keys.split()] for row in some]
                                    for some in (table, rows)))

    def test_cuts_add_up(self):
        with ktoll.open(self.save(scenes.own()), stats=True) as reader:
            reader.skip(3 * SECOND)
            first = reader.cut()
            self.assertGreaterEqual(next(reader).time, 3 * SECOND)
            list(reader)
            second = reader.cut()
        self.assertEqual(first.end_ns, second.start_ns)
        self.assertEqual([self.row(one.works, name="NET_RX")["count"] for one in (first, second)],
                         [2, 2])

    def test_the_profile_and_the_samples_stacks_are_the_commands(self):
        theirs = collections.Counter()
        for stack, count in self.folded("--by", "work", "-i", RECORDED).items():
            theirs[stack.split(";")[0]] += count
        self.assertEqual(sums(ktoll.profile(RECORDED), "samples", "work"), theirs)
        samples = [event for event in ktoll.open(self.save(scenes.own()), stacks=True)
                   if event.name == "sample"]
        self.assertEqual([(one.sample_work, one.sample_stack, one.sample_objects)
                          for one in samples], [("softirq:NET_RX", ["hot"], ["[kernel]"])] * 4)

    def test_loss_and_an_early_end_are_warned_of(self):
        with self.assertWarnsRegex(ktoll.LossWarning, "8 events"):
            reader = ktoll.open(self.save(scenes.own()))
            list(reader)
        self.assertEqual(sum(reader.lost.values()), 8)
        data = scenes.kernel_work(turns=50).pipe()
        with self.assertWarnsRegex(ktoll.LossWarning, "cut short"):
            self.assertGreater(len(list(ktoll.open(self.save(data[:-1003])))), 500)

    def test_mistakes_are_exceptions(self):
        path = self.save(shapes("<").file())
        *_, event = reader = ktoll.open(path)
        reader.close()
        for error, text, mistake in (
                (FileNotFoundError, "nowhere", lambda: ktoll.open(self.folder / "nowhere")),
                (ktoll.Error, "junk", lambda: ktoll.open(self.save("x" * 999, "junk"))),
                (ktoll.Error, "ktoll record", lambda: ktoll.spans(path)),
                (ValueError, "closed", lambda: next(reader)),
                (ValueError, "closed", lambda: reader.seek(0)),
                (ValueError, "softirq", lambda: ktoll.open(path, classes="softriq")),
                (ValueError, "statistics", lambda: ktoll.open(path).cut()),
                (ValueError, "live", lambda: ktoll.open(path).stop()),
                (ValueError, "cpu-clock", lambda: ktoll.live("cpu-clok")),
                (KeyError, "nothing", lambda: event["nothing"]),
                (KeyError, "nothing", lambda: ktoll.open(path).table("nothing")),
                (AttributeError, "nothing", lambda: event.nothing),
                (TypeError, "Event", ktoll.Event)):
            with self.assertRaisesRegex(error, text):
                mistake()

    def test_memory_stays_flat(self):
        def resident_after(rounds):
            for _ in range(rounds):
                with ktoll.open(path, spans=True, stacks=True, stats=True) as reader:
                    [(repr(event), dict(event)) for event in reader]
                    list(reader.cut().works)
                list(ktoll.spans(path))
            return int(Path("/proc/self/statm").read_text().split()[1]), sys.getallocatedblocks()

        path = self.save(scenes.own())
        before, after = resident_after(50), resident_after(300)
        self.assertLess(after[0] - before[0], 256)
        self.assertLess(after[1] - before[1], 250)

    def test_ctrl_c_ends_the_wait_for_a_pipe(self):
        script = "import ktoll; r = ktoll.open('-'); print(flush=True); list(r)"
        with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1,
                              stderr=-1) as child:
            child.stdin.write(scenes.kernel_work().pipe())
            child.stdin.flush()
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            self.assertEqual(child.wait(30), -signal.SIGINT)


@needs_root
class Live(Quiet):
    def quiet(self):
        return self.enterContext(ktoll.live("syscalls:sys_enter_getsid", pid=os.getpid()))

    def test_other_threads_run_while_it_waits(self):
        def plant():
            time.sleep(0.1)
            os.getsid(os.getppid())
            reader.stop()

        reader = self.quiet()
        threading.Thread(target=plant).start()
        self.assertEqual([event["pid"] for event in reader if ":" in event.name], [os.getppid()])
        self.assertTrue(reader.ended)

    def test_a_signal_ends_the_wait_and_the_reader_goes_on(self):
        reader = self.quiet()
        self.addCleanup(signal.signal, signal.SIGALRM,
                        signal.signal(signal.SIGALRM, signal.default_int_handler))
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with self.assertRaises(KeyboardInterrupt):
            list(reader)
        self.assertIsNone(reader.read(timeout=0.01))
        os.getsid(0)
        while not (event := reader.read(timeout=0)):
            self.assertTrue(select.select([reader], [], [], 10)[0])
        self.assertEqual(event.name, "syscalls:sys_enter_getsid")

    def test_softirqs_are_the_kernels_count(self):
        def counted():
            (line,) = (line for line in open("/proc/softirqs") if "NET_RX" in line)
            return sum(map(int, line.split()[1:]))

        warnings.simplefilter("ignore", ResourceWarning)
        before = counted()
        with ktoll.live(records=False, edges=True, spans=True, stats=True) as reader:
            subprocess.run(["ktoll-load", "udp", "2000x"], check=True, capture_output=True)
            reader.stop()
            most, events = counted() - before, list(reader)
            rows = sums(reader.cut().works, "count", "name")
        self.assertTrue(2000 <= rows["NET_RX"] <= most)
        self.assertEqual(sum(event.get("name") == "NET_RX" for event in events), rows["NET_RX"])
        self.assertEqual(sum(event.name == "irq:softirq_exit" and event.vec == 3
                             for event in events), rows["NET_RX"])

    def test_without_privilege_files_open_and_tracing_is_refused(self):
        self.folder.chmod(0o755)
        script = ("import ktoll, os; os.setuid(65534); print(len(ktoll.spans('made.data')));"
                  "ktoll.live()")
        self.save(scenes.kernel_work().file())
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True,
                              cwd=self.folder)
        self.assertGreater(int(done.stdout), 10)
        self.assertIn("PermissionError", done.stderr)

    def test_perfs_interface_gives_mappings_loss_and_reads(self):
        cpus, threads = ktoll.cpu_map(), ktoll.thread_map(os.getpid())
        events = ktoll.evlist(cpus, threads)
        dummy = ktoll.evsel(type=ktoll.TYPE_SOFTWARE, config=ktoll.COUNT_SW_DUMMY, freq=0, mmap2=1,
                            inherit=1, inherit_stat=1)
        events.add(dummy)
        events.add(ktoll.evsel(type=ktoll.TYPE_TRACEPOINT, freq=0, sample_period=1,
                               config=ktoll.tracepoint("syscalls", "sys_enter_getsid"),
                               sample_type=ktoll.SAMPLE_RAW | ktoll.SAMPLE_TID))
        events.open()
        events.mmap(pages=2)
        self.addCleanup(events.close)

        def drain():
            return [one for cpu in cpus for one in iter(lambda: events.read_on_cpu(cpu), None)]

        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        subprocess.run(["true"])
        seen = drain()
        (mapping,) = (one for one in seen if getattr(one, "filename", "").endswith("/true"))
        self.assertEqual((type(mapping), mapping.ino),
                         (ktoll.mmap2_event, os.stat(mapping.filename).st_ino))
        self.assertIn(ktoll.read_event, map(type, seen))
        for _ in range(1000):
            os.getsid(0)
        samples = drain()
        os.getsid(os.getpid())
        lost, last = drain()
        self.assertEqual((len(samples) + lost.lost, last.pid), (1000, os.getpid()))
        self.assertEqual(ktoll.tracepoint("no", "such"), -1)
        self.assertRaises(ValueError, events.read_on_cpu, 99999)


@unittest.skipUnless(perfs(), "perf is not installed")
class Peers(Quiet):
    def compare(self, path):
        """perf gives its scripts narrow numbers without their sign. 6.1 cannot read long attrs."""
        done = perf(perfs()[-1], "script", "-i", path, "-s", PROGRAMS / "fields.py")
        if "incompatible file format" in done.stderr:
            return 0
        theirs = [json.loads(line) for line in done.stdout.splitlines() if line[:1] == "["]
        ours = [event for event in ktoll.open(path) if ":" in event.name]
        self.assertEqual(len(ours), len(theirs), (path, done.stderr))
        ours.sort(key=lambda event: (event.time, event.cpu))
        theirs.sort(key=lambda line: line[1:3])
        for event, (name, time_ns, cpu, tid, comm, fields) in zip(ours, theirs):
            self.assertEqual((event.type.event, event.time, event.cpu, event["sample_tid"]),
                             (name, time_ns, cpu, tid - (tid >> 31 << 32)), path)
            if 0 < tid < 2**31 and comm[0] != ":":
                self.assertEqual(event.comm, comm, event)
            for key, value in fields.items():
                found = event[key]
                if isinstance(found, int) and found < 0 <= value:
                    self.assertIn(value - found, (2**8, 2**16, 2**32), (event, key))
                elif isinstance(found, bytes):
                    self.assertEqual(found.hex(), value, (event, key))
                else:
                    self.assertEqual(found, value, (event, key))
        return len(ours)

    def test_a_big_endian_files_fields_are_perf_scripts(self):
        self.assertEqual(self.compare(self.save(shapes(">").file())), 1)
        self.assertEqual(self.compare(self.save(scenes.kernel_work(">").file())), 44)

    @needs_folder
    def test_other_peoples_fields_are_perf_scripts(self):
        paths = [entry["path"] for entry in manifest()] + list(FOLDER.glob("recordings/*/*.data"))
        counts = [self.compare(path) for path in paths
                  if any(":" in kind.title for kind in ktoll.open(path).types)]
        self.assertGreaterEqual(sum(map(bool, counts)), 7)
        self.assertGreater(sum(counts), 30000)

    @needs_root
    def test_a_script_sees_the_same_as_under_perfs_module(self):
        def watch(*words):
            script = 'mount -t tracefs none /sys/kernel/tracing; exec "$@"'
            return self.enterContext(subprocess.Popen(
                ["unshare", "-m", "sh", "-c", script, "sh", sys.executable, PROGRAMS / "watch.py",
                 *words], stdin=-1, stdout=-1, text=True))

        theirs = watch("perf", "only")
        self.assertEqual(theirs.stdout.readline(), "watching\n")
        planted, ours = watch("ktoll").stdout.read().splitlines()
        seen = json.loads(ours)
        self.assertEqual(seen, json.loads(theirs.communicate(planted + "\n")[0]))
        kinds = collections.Counter(line[0] for line in seen)
        self.assertHas(kinds, task_event=2, comm_event=2)
        self.assertGreaterEqual(min(kinds["sample_event"], kinds["context_switch_event"]), 5)
        self.assertGreaterEqual(kinds["mmap_event"], 3)

    def test_perfs_constants_are_there(self):
        theirs = json.loads(subprocess.check_output([
            sys.executable, "-c", "import json, perf;"
            "print(json.dumps({k: v for k, v in vars(perf).items() if k.isupper()}))"]))
        self.assertGreater(len(theirs), 50)
        self.assertHas(vars(ktoll), **theirs)
