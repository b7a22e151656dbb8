"""Other people's recordings, in the folder that KTOLL_REFERENCE names."""

import csv
import os
import re
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from common import Case, perf, perfs, sums

FOLDER = Path(os.environ.get("KTOLL_REFERENCE", "")).resolve()
KWORK = ["kwork", "kwork-g", "kwork-threads"]
needs_folder = unittest.skipUnless((FOLDER / "corpus").is_dir(), "KTOLL_REFERENCE is not set")


def manifest():
    with (FOLDER / "corpus/MANIFEST.tsv").open() as file:
        return [{**entry, "path": FOLDER / "corpus" / entry["file"]}
                for entry in csv.DictReader(file, delimiter="\t")]


def perf_table(path):
    """perf's rows, each with its name as ktoll has it."""
    for line in path.read_text().splitlines():
        cells = [cell.split()[0] for cell in line.split("|") if cell.strip()]
        if len(cells) == 7 and cells[1].isdigit():
            yield re.sub(r"^\(.\)|:\d+$", "",
                         cells[0]), int(cells[1]), float(cells[2]), int(cells[3])


@needs_folder
class Corpus(Case):
    def test_each_file_has_its_listed_samples(self):
        self.assertGreater(len(manifest()), 50)
        for entry in manifest():
            stats = self.page("dump", "--stats", "-i", entry["path"])
            page = self.page("profile", "-i", entry["path"])
            found = (stats["records"].get("SAMPLE", 0), page["sampling"]["taken"],
                     sum(line["type"] == "SAMPLE"
                         for line in self.lines("dump", "-i", entry["path"])))
            self.assertEqual(found, (int(entry["samples"]),) * 3, entry["file"])
            self.assertFalse(stats["truncated"] or page["truncated"], entry["file"])

    def test_each_record_comes_back_as_the_same_bytes(self):
        for path in [entry["path"]
                     for entry in manifest()] + list(FOLDER.glob("recordings/*/*.data")):
            same, count = subprocess.check_output(["ktoll-rewrite", path]).split()
            self.assertEqual(same, count, path)

    def theirs(self, program, path):
        done = perf(program, "report", "-i", path, "--stdio", "--no-children", "-g", "none", "-F",
                    "sample,period,comm,dso", "-t", "\1", "-w", "20,20,200,200", "--no-group",
                    "--no-branch-stack", "--itrace=e")
        for line in done.stdout.splitlines():
            if "\1" in line and not line.startswith("#"):
                samples, period, comm, dso = (cell.strip() for cell in line.split("\1"))
                yield {"comm": comm, "object": re.sub(r"\[JIT.*", "[anon]", dso),
                       "samples": int(samples), "period": int(period)}

    @unittest.skipUnless(perfs(), "perf is not installed")
    def test_profiles_agree_with_perf_report(self):
        """Where a file hides the kernel's addresses, perf names nothing, or the last module."""
        def merged(rows):
            return [{**row, "object": re.sub(r"\[(kernel|unknown|pata_acpi).*", "", row["object"])}
                    for row in rows]

        compared = set()
        for program in perfs():
            for entry in manifest():
                theirs = merged(self.theirs(program, entry["path"]))
                # perf cannot read some, and calls any thread outside the recorder's pid namespace
                # the idle one.
                if sum(row["samples"]
                       for row in theirs) < int(entry["samples"]) or "microsoft" in entry["file"]:
                    continue
                ours = merged(self.page("profile", "--by", "comm,dso", "-i", entry["path"])["rows"])
                for key in "samples", "period":
                    self.assertEqual(+sums(ours, key, "comm", "object"),
                                     +sums(theirs, key, "comm", "object"), entry["file"])
                compared.add(entry["file"])
        self.assertGreaterEqual(len(compared), 38)
        self.assertIn("jbeich+platform_system_extras/perf_with_add_counter.data", compared)

    @unittest.skipUnless(perfs(), "perf is not installed")
    def test_branches_agree_with_perf_script(self):
        files = [entry["path"] for entry in manifest() if "branch" in entry["file"]]
        self.assertEqual(len(files), 2)
        for path in files:
            text = perf(perfs()[0], "script", "-i", path, "-F", "brstack", "-G").stdout
            theirs = Counter((int(source, 16) >= 1 << 63, int(target, 16) >= 1 << 63, flag == "M")
                             for source, target, flag in re.findall(r"(0x\w+)/(0x\w+)/(.)", text)
                             if (source, target) != ("0x0", "0x0"))
            ours = Counter()
            for row in self.page("profile", "--branch-stack", "--by", "dso", "-i", path)["rows"]:
                ends = [
                    bool(re.match(r"\[(?!unknown|vdso|anon)", row[end]["object"]))
                    for end in ("from", "to")
                ]
                ours[(*ends, True)] += row["mispredicted"]
                ours[(*ends, False)] += row["branches"] - row["mispredicted"]
            self.assertEqual(+ours, theirs, path)


@needs_folder
class PlantedLoad(Case):
    def each(self, names):
        for folder in sorted(FOLDER.glob("recordings/6.*")):
            for name in names:
                yield folder / name, [
                    "-i", folder / f"{name}.data", "--kallsyms", folder / "kallsyms.zst"
                ]

    def test_counts_and_wall_time_are_perf_kworks(self):
        """perf has a row for each work struct, and one for a shared line."""
        for base, source in self.each(KWORK):
            rows = [{**row, "name": row["name"].replace("edu_b", "edu_a")[:26]}
                    for row in self.page("report", *source)["rows"]
                    if row["kind"] != "irq_thread" and row["count"]]
            counts, walls, lines = Counter(), Counter(), Counter()
            for name, cpu, ms, count in perf_table(base.with_suffix(".report.txt")):
                counts[name, cpu] += count
                walls[name, cpu] += ms * 1e6
                lines[name, cpu] += 1
            self.assertEqual(sums(rows, "count", "name", "cpu"), counts, base)
            for key, wall in sums(rows, "wall_ns", "name", "cpu").items():
                self.assertAlmostEqual(wall, walls[key], delta=501 * lines[key], msg=(base, key))

    def test_each_span_is_one_of_perf_kwork_timehists(self):
        for base, source in self.each(["kwork"]):
            theirs = re.findall(r"(\d+)\.(\d{6}) +(\d+)\.(\d{6}) +\[(\d+)\]",
                                base.with_suffix(".timehist.txt").read_text())
            ours = [(line["start_ns"] // 1000, line["end_ns"] // 1000, line["cpu"])
                    for line in self.lines("timehist", *source) if line["kind"] != "irq_thread"]
            self.assertEqual(sorted(ours), sorted((int(a + b), int(c + d), int(cpu))
                                                  for a, b, c, d, cpu in theirs))

    def test_planted_load_is_what_the_module_measured(self):
        """The module's clock runs inside the tracepoints, and an emulator is slow between them."""
        for base, source in self.each([*KWORK, "kwork-z", "kwork-pipe"]):
            truth = {line.split()[0]: list(map(int, line.split()[1:]))
                     for line in base.with_suffix(".truth.txt").read_text().splitlines()[1:]}
            page = self.page("report", *source, "--by", "work")
            self.assertEqual(page["lost"]["total"], 0, base)
            keys = {
                "edu_a": {
                    "name": "edu_a"
                },
                "edu_b": {
                    "name": "edu_b"
                },
                "edu_c_hard": {
                    "name": "edu_c",
                    "kind": "handler"
                },
                "tasklet": {
                    "name": "TASKLET"
                },
                **{
                    f"w_{name}": {
                        "name": f"plant_{name}_fn"
                    }
                    for name in ("bound", "unbound", "sleep", "many", "cross")
                }
            }
            if base.parent.name == "6.12":
                keys["edu_c_thread"] = {"name": "edu_c", "kind": "irq_thread"}
                sleeper = self.row(page["rows"], name="plant_sleep_fn")
                self.assertLess(sleeper["self_ns"], sleeper["wall_ns"] / 5, base)
            for planted, key in keys.items():
                row, (count, _, _, _, wall_us, _, _, declined) = self.row(page["rows"],
                                                                          **key), truth[planted]
                self.assertEqual((row["count"], row.get("declined", 0)),
                                 (count + declined, declined), base)
                self.assertGreaterEqual(row["wall_ns"], wall_us * 1000, (base, planted))
                if base.name not in KWORK:
                    self.assertLess((row["wall_ns"] - row["max_wall_ns"]) / 1000,
                                    wall_us + 150 * row["count"], (base, planted))
            self.assertEqual(
                self.row(page["rows"], name="plant_cross_fn")["wait"]["count"], 20, base)
            self.assertEqual(self.row(page["rows"], name="edu_a")["line_count"], 170, base)

    def test_tasks_waits_are_perf_scheds(self):
        """perf 6.1 does not take sched_waking for a wake-up."""
        folder = FOLDER / "recordings/6.12"
        ours = self.page("latency", "-i", folder / "sched.data")["rows"]
        theirs = re.findall(r":(\d+) +\|.*\| +(\d+) \| avg: +([\d.]+) ms \| max: +([\d.]+) ms",
                            (folder / "sched.latency.txt").read_text())
        self.assertGreater(len(theirs), 10)
        for tid, count, _, longest in theirs:
            wait = self.row(ours, tid=int(tid))["wait"]
            self.assertAlmostEqual(wait["count"], int(count), delta=1, msg=tid)
            self.assertAlmostEqual(wait["max_ns"] or 0, float(longest) * 1e6, delta=1000, msg=tid)
