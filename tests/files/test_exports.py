"""Exports for Perfetto, pprof and flame graphs, read by other people's programs."""

import base64
import gzip
import os
import re
import resource
import runpy
import shutil
import signal
import subprocess
import time
import unittest
from collections import Counter, defaultdict
from importlib.util import find_spec
from pathlib import Path

import scenes
from browser import CAN_BROWSE, start_browser
from common import EVERY_CLASS, PROGRAMS, RECORDED, Case, needs_root, sums
from scenes import SECOND, US

FORMATS = "html", "perfetto", "pprof", "folded"
SPEEDSCOPE = Path(os.environ.get("KTOLL_SPEEDSCOPE", "/none")) / "dist/release/index.html"


class Files(Case):
    def test_a_name_chooses_the_format_and_the_file_is_private(self):
        for name, start in (("a.html", b"<!DOCTYPE"), ("a.pftrace", b"\n"),
                            ("a.pb.gz", b"\x1f\x8b"),
                            ("a.folded", b"app;hot 4\n")):
            self.ktoll("export", "-i", self.save(scenes.own()), "-o", name)
            self.assertTrue((self.folder / name).read_bytes().startswith(start), name)
            self.assertEqual((self.folder / name).stat().st_mode & 0o777, 0o600)

    def test_folded_stacks_are_profiles(self):
        words = "--format", "folded", "--by", "work,cpu", "-i", RECORDED
        self.assertEqual(self.ktoll("export", *words, "-o", "-").stdout,
                         self.ktoll("profile", *words).stdout)

    def test_names_stay_one_word_of_a_folded_line(self):
        done = self.ktoll("export", "--format", "folded", "--by", "cgroup", "-o", "-", "-i",
                          self.save(scenes.own(names=scenes.HOSTILE)))
        self.assertRegex(done.stdout.decode(), r"\A([ -:<-~]+;){2}[ -:<-~]+ 4\n\Z")

    def test_no_export_has_a_kernel_address(self):
        source = "-i", self.save(scenes.kernel_work().file())
        for kind in FORMATS:
            data = self.ktoll("export", "--format", kind, *source, "-o", "-").stdout
            data = gzip.decompress(data) if kind == "pprof" else data
            self.assertNotRegex(data, rb"(?i)ffff8|ffffffff|\xff{4}|184467440", kind)

    def test_a_failed_export_leaves_the_old_file_and_no_other(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.save("x" * 999, "junk")
        self.save("old", "out")
        for kind in FORMATS:
            words = "export", "--format", kind, "-o", "out", "-i"
            self.refuses("junk", *words, "junk")
            done = subprocess.run(["ktoll", *words, RECORDED], cwd=self.folder, preexec_fn=limit,
                                  capture_output=True, text=True)
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertIn("File too large", done.stderr)
            self.assertEqual(sorted(os.listdir(self.folder)), ["junk", "out"])
            self.assertEqual((self.folder / "out").read_text(), "old")

    @needs_root
    def test_ctrl_c_ends_a_live_export_with_a_whole_file(self):
        with subprocess.Popen(["ktoll", "export", "-b", "-o", "live.html"], cwd=self.folder,
                              stderr=subprocess.PIPE, text=True) as ktoll:
            while "tracing" not in ktoll.stderr.readline():
                self.assertIsNone(ktoll.poll())
            subprocess.run(["ktoll-load", "udp", "1000x"], check=True, capture_output=True)
            ktoll.send_signal(signal.SIGINT)
            self.assertEqual(ktoll.wait(), 0)
        self.assertRegex((self.folder / "live.html").read_text(), r"(?s)>NET_RX<td.*</html>\n\Z")


@unittest.skipUnless(find_spec("google") and find_spec("google.protobuf"),
                     "python3-protobuf is not installed")
class Perfetto(Case):
    def read(self, *words):
        """As Perfetto would: whatever a packet refers to has come before, and events are sorted."""
        self.ktoll("export", *words, "-o", "out.pftrace")
        data = (self.folder / "out.pftrace").read_bytes()
        subprocess.run(["protoc", f"-I{PROGRAMS}", f"--python_out={self.folder}", "trace.proto"],
                       check=True)
        if not hasattr(Perfetto, "schema"):
            Perfetto.schema = runpy.run_path(self.folder / "trace_pb2.py")
        trace = self.schema["Trace"].FromString(data)
        trace.DiscardUnknownFields()
        self.assertEqual(trace.ByteSize(), len(data))
        self.assertEqual([(one.trusted_packet_sequence_id, one.sequence_flags)
                          for one in trace.packet], [(1, 1)] + [(1, 2)] * (len(trace.packet) - 1))
        self.known, self.tracks, events, self.samples = defaultdict(dict), {}, [], []
        for packet in trace.packet:
            for field, entries in packet.interned_data.ListFields():
                for entry in entries:
                    self.assertNotIn(entry.iid, {0} | self.known[field.name].keys())
                    self.known[field.name][entry.iid] = getattr(entry, "text", entry)
            if packet.HasField("track_descriptor"):
                self.tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            if packet.HasField("track_event"):
                events.append(self.describe(packet.timestamp, packet.track_event))
            if packet.HasField("perf_sample"):
                self.samples.append((packet.perf_sample, self.stack_of(packet.perf_sample)))
        self.nest(sorted(events, key=lambda event: event["time"]))

    def stack_of(self, sample):
        frames = map(self.known["frames"].get,
                     self.known["callstacks"][sample.callstack_iid].frame_ids)
        return [(self.known["function_names"][frame.function_name_id], self.known["mapping_paths"][
            self.known["mappings"][frame.mapping_id].path_string_ids[0]]) for frame in frames]

    def describe(self, time_ns, event):
        track = self.tracks[event.track_uuid]
        self.assertEqual(track.HasField("counter"), event.type == event.COUNTER)
        return {"time": time_ns, "event": event, "track": track.name,
                "cpu": track.parent_uuid and self.tracks[track.parent_uuid].name,
                "name": event.name_iid and self.known["event_names"][event.name_iid],
                "class": [self.known["event_categories"][iid] for iid in event.category_iids],
                **{self.known["debug_annotation_names"][note.name_iid]:
                   note.string_value or note.uint_value for note in event.debug_annotations}}

    def nest(self, events):
        open_slices, tails = defaultdict(list), {}
        self.slices, self.others = [], []
        for one in events:
            event = one["event"]
            tails.update(dict.fromkeys(event.flow_ids, one))
        for one in events:
            event, stack = one["event"], open_slices[one["cpu"], one["track"]]
            one["path"] = tuple(outer["name"] for outer in stack)
            for flow in event.terminating_flow_ids:
                one["tail"] = tails.pop(flow)
                self.assertEqual(one["time"] - one["tail"]["time"], one["wait_ns"])
            if event.type == event.SLICE_END:
                stack.pop()["end"] = one["time"]
            elif event.type == event.SLICE_BEGIN:
                stack.append(one)
                self.slices.append(one)
            else:
                self.others.append(one)
        self.assertFalse(tails or any(open_slices.values()))

    def test_slices_nest_and_arrows_come_from_where_the_wait_began(self):
        self.read("-i", self.save(scenes.kernel_work().file()), "--kallsyms",
                  self.save(scenes.KALLSYMS, "kallsyms"))
        second_turn = 2 * SECOND + 100 * US
        self.assertEqual(
            [((one["time"] - second_turn) // US, (one["end"] - one["time"]) // US, *one["path"],
              one["name"],
              *[f"{tail['name']} on {tail['cpu']}" for tail in [one.get("tail")] if tail])
             for one in self.slices if one["time"] >= second_turn and one["cpu"] == "CPU 0"],
            [(0, 2, "app", "disk:5"), (3, 5, "app", "nic:5"),
             (10, 10, "app", "TASKLET", "raise on CPU 0"), (11, 7, "app", "TASKLET", "tasklet_fn"),
             (21, 20, "irq/5-nic", "wake on CPU 0"), (21, 20, "irq/5-nic", "nic:5 (thread)"),
             (41, 15, "kworker/0:1"), (51, 5, "kworker/0:1", "work_fn", "queue on CPU 1"),
             (56, 30, "app"), (86, 6, "kworker/0:1"), (86, 5, "kworker/0:1", "work_fn"),
             (92, 0, "app")])

    def test_a_recordings_slices_counters_and_samples_are_its_figures(self):
        self.read("-i", RECORDED)
        # A turn is two slices if its thread gets a new name.
        slices = Counter(("sched" in one["class"] or one["time"], one["end"], one["cpu"])
                         for one in self.slices)
        spans = Counter((line["class"] == "sched" or line["start_ns"], line["end_ns"],
                         f"CPU {line['cpu']}")
                        for line in self.lines("timehist", *EVERY_CLASS, "-i", RECORDED)
                        if line["kind"] not in ("work", "irq_thread"))
        self.assertGreater(spans.total(), 1000)
        self.assertFalse(spans - slices)
        for cpu in self.page("top", "-i", RECORDED)["cpus"]:
            for column in "task", "workqueue", "softirq", "irq":
                points = [(one["time"], one["event"].double_counter_value) for one in self.others
                          if (one["cpu"], one["track"]) ==
                          (f"CPU {cpu['cpu']}", f"share: {column}")]
                area = sum((b[0] - a[0]) * a[1] / 100 for a, b in zip(points, points[1:]))
                self.assertAlmostEqual(area, cpu[f"{column}_ns"], delta=cpu["elapsed_ns"] / 200)
        rows = self.page("profile", "--by", "cpu,function", "-i", RECORDED)["rows"]
        self.assertEqual(Counter((sample.cpu, stack[-1][0]) for sample, stack in self.samples),
                         +sums(rows, "samples", "cpu", "function"))

    def test_a_window_cuts_slices_and_filters_apply(self):
        self.read("-i", self.save(scenes.own()), "--time", "2.000035,2.0001", "-k", "softirq,sched")
        self.assertEqual([(one["name"], one["time"] - 2 * SECOND, one["end"] - 2 * SECOND)
                          for one in self.slices],
                         [("app", 35 * US, 100 * US), ("NET_RX", 35 * US, 40 * US)])

    def test_a_switch_that_is_found_late_cuts_no_interrupt(self):
        self.read("-i", self.save(scenes.own(missed_switch=True)), "--time", "2,2.0001", "-k",
                  "softirq,sched")
        self.assertEqual([(one["name"], one["time"] - 2 * SECOND, one["end"] - 2 * SECOND)
                          for one in self.slices],
                         [("NET_RX", 30 * US, 40 * US), ("app", 40 * US, 100 * US)])

    def test_names_stay_text_and_loss_is_told(self):
        self.read("-i", self.save(scenes.own(names=scenes.HOSTILE)))
        names = [*self.known["event_names"].values(), *self.known["function_names"].values()]
        self.assertTrue(all(map(str.isprintable, names)))
        self.assertIn(r"</script>;\x0a\x1b[2J", names)
        self.assertIn("lost 8 (ring_full)", [one["name"] for one in self.others])


class Profiles(Case):
    def pprof(self, *flags):
        return subprocess.run(["go", "tool", "pprof", *flags, "out.pb.gz"], check=True, text=True,
                              capture_output=True, cwd=self.folder,
                              env={**os.environ, "HOME": self.folder}).stdout

    @unittest.skipUnless(shutil.which("go"), "go is not installed")
    def test_pprof_has_the_totals_and_the_labels(self):
        self.ktoll("export", "-i", RECORDED, "-o", "out.pb.gz")
        rows = self.page("profile", "--by", "work,cpu,cgroup,function", "-i", RECORDED)["rows"]
        for flags, key in (["-sample_index=samples"], "samples"), (["-unit=ns"], "period"):
            top = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +\S+ +\S+% +(.*)$",
                             self.pprof("-top", "-nodefraction=0", *flags), re.M)
            self.assertEqual(+Counter({name: int(flat) for flat, name in top}),
                             +sums(rows, key, "function"))
        tags = self.pprof("-tags", "-sample_index=samples")
        for label, key in ("work", "work"), ("cpu", "cpu"), ("cgroup", "cgroup_name"):
            part = re.search(rf"^ {label}: Total.*?\n\n", tags, re.M | re.S)[0]
            self.assertEqual({name: int(count) for count, name in re.findall(
                r"(\d+)\.0 +\(.*\): (.*)", part)},
                {str(name): count for name, count in sums(rows, "samples", key).items()})

    @unittest.skipUnless(shutil.which("go"), "go is not installed")
    def test_pprof_gets_names_as_text(self):
        self.ktoll("export", "-i", self.save(scenes.own(names=scenes.HOSTILE)), "-o", "out.pb.gz")
        text = self.pprof("-raw")
        self.assertTrue(text.replace("\n", "").isprintable())
        self.assertRegex(text, r"(?s)lost 8 \(ring_full\).*</script>;\\x0a.*<!--<script>;a\\x0ab 7")

    @unittest.skipUnless(CAN_BROWSE and SPEEDSCOPE.exists(), "KTOLL_SPEEDSCOPE is not set")
    def test_speedscope_has_the_totals(self):
        rows = self.page("profile", "--by", "function", "-i", RECORDED)["rows"]
        hottest = max(rows, key=lambda row: row["samples"])
        share = f"{100 * hottest['samples'] / sum(row['samples'] for row in rows):.0f}%"
        browser = self.enterContext(start_browser())
        for name, amount in (("out.folded", str(hottest["samples"])),
                             ("out.pb.gz", f"{hottest['period'] / 1e9:.2f}s")):
            self.ktoll("export", "-i", RECORDED, "-o", name)
            packed = base64.b64encode((self.folder / name).read_bytes()).decode()
            script = self.save(f"speedscope.loadFileFromBase64('{name}', '{packed}')", f"{name}.js")
            browser.get("about:blank")
            browser.get(f"{SPEEDSCOPE.as_uri()}#localProfilePath={script}&view=sandwich")
            for _ in range(300):
                if hottest["function"] in (text := browser.find_element("tag name", "body").text):
                    break
                time.sleep(0.1)
            self.assertRegex(text, rf"{amount} \({share}\)\s+{re.escape(hottest['function'])}")
