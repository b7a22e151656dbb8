"""Runs ktoll, which is on the PATH, on files in a folder that each test has to itself."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

EVERY_CLASS = ["-k", "irq,softirq,tasklet,workqueue,sched"]
DWARF = ["--call-graph", "dwarf"]
PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
RECORDED = PROGRAMS.parent / "recordings/version-1.data"
needs_root = unittest.skipUnless(os.geteuid() == 0, "it needs root")


def perf(program, *words, **options):
    """perf mounts tracefs if it is missing, so it gets a mount namespace of its own."""
    private = ["unshare", "-m"] if os.geteuid() == 0 else []
    return subprocess.run([*private, program, *map(str, words)], capture_output=True, text=True,
                          errors="replace", timeout=120, **options)


def perfs():
    """Debian's, and any that KTOLL_PERF names."""
    return [path for path in (shutil.which("perf"), os.environ.get("KTOLL_PERF")) if path]


def sums(rows, key, *by):
    totals = Counter()
    for row in rows:
        totals[tuple(row.get(name) for name in by) if len(by) > 1 else row.get(by[0])] += row[key]
    return totals


def share(stacks, pattern):
    """Of folded stacks, those that have the pattern."""
    return sum(stacks[stack]
               for stack in stacks if re.search(pattern, stack)) / sum(stacks.values())


def figures(page):
    return {key: value for key, value in page.items() if key != "source"}


class Case(unittest.TestCase):
    maxDiff = 3000

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ktoll-test."))
        self.addCleanup(shutil.rmtree, self.folder)

    def shortDescription(self):
        return self.id().split(".")[-1].removeprefix("test_").replace("_", " ")

    def save(self, data, name="made.data"):
        (self.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return self.folder / name

    def build(self, name, *flags, compiler="gcc", source=PROGRAMS / "stacks.c"):
        subprocess.run([compiler, "-O2", "-D_GNU_SOURCE", "-fomit-frame-pointer", *flags, source,
                        "-o", self.folder / name], check=True, capture_output=True)
        return self.folder / name

    def split_debug(self, program):
        debug = program.with_suffix(".debug")
        for flags in (["--only-keep-debug", program, debug],
                      ["--strip-all", f"--add-gnu-debuglink={debug}", program]):
            subprocess.run(["objcopy", *flags], check=True)
        return debug

    def ktoll(self, *words, status=0, stdin=b""):
        done = subprocess.run(["ktoll", *map(str, words)], input=stdin, capture_output=True,
                              cwd=self.folder, timeout=120)
        done.stderr = done.stderr.decode()
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def lines(self, *words, **options):
        output = self.ktoll(*words[:1], "--json", *words[1:], **options).stdout
        return [json.loads(line) for line in output.decode().split("\n")[:-1]]

    def page(self, *words, **options):
        (page,) = self.lines(*words, **options)
        return page

    def folded(self, *words):
        lines = self.ktoll("profile", "--format", "folded", *words).stdout.decode().splitlines()
        return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}

    def refuses(self, text, *words, status=1):
        self.assertIn(text, self.ktoll(*words, status=status).stderr)

    def assertHas(self, found, **expected):
        self.assertEqual({key: found.get(key) for key in expected}, expected)

    def row(self, rows, **keys):
        (row,) = (row for row in rows if all(row.get(key) == keys[key] for key in keys))
        return row
