"""A recording of each format version, from a guest, must give its expected results for good."""

import json
from pathlib import Path

from common import Case

FOLDER = Path(__file__).resolve().parent.parent / "recordings"


def holds(found, expected):
    if not isinstance(expected, dict):
        return found == expected
    return all(holds(found.get(key), value) for key, value in expected.items())


class Kept(Case):
    def test_version_1_gives_its_results(self):
        page = self.page("summary", "--by", "work", "-i", FOLDER / "version-1.data")
        head, *lines = map(json.loads, (FOLDER / "version-1.jsonl").read_text().splitlines())
        self.assertTrue(holds(page, head))
        for ((table, expected),) in map(dict.items, lines):
            self.assertTrue(any(holds(row, expected) for row in page[table]), expected)

    def test_version_1_holds_what_was_planted(self):
        """The times are the planting module's own."""
        rows = self.page("report", "--by", "work", "-i", FOLDER / "version-1.data")["rows"]
        for name, kind, wall_ns in (
                ("kt_sharing", "handler", 42793245), ("kt_quiet", "handler", 22486802),
                ("kt_threaded", "handler", 41062627), ("kt_threaded", "irq_thread", 82795897),
                ("kt_tasklet", "tasklet", 41671997), ("kt_cross", "work", 41442702),
                ("kt_sleeping", "work", 339245726), ("kt_bh", "bh_work", 43882775)):
            row = self.row(rows, name=name, kind=kind)
            self.assertEqual(row["count"], 20)
            self.assertAlmostEqual(row["wall_ns"], wall_ns, delta=wall_ns / 20)
