"""The views of a profile, on recordings whose stacks are made up."""

import made
import scenes
from common import Case

KERNEL_BASE = 0xffffffff81000000
FUNCTIONS = ["_text", "main", "parse", "draw", "copy", "_etext"]
ADDRESS = {name: KERNEL_BASE + 0x100 * number + 8 for number, name in enumerate(FUNCTIONS)}
NOW = {
    "main;parse;copy": 30, "main;draw;copy": 20, "main;draw": 40, "main;parse;parse": 9, "main": 1
}
BEFORE = {"main;parse;copy": 10, "main;draw": 10}


def recording(stacks, fields=0):
    scene = made.Made()
    event = scene.event("cycles", 0, 0, made.USUAL | made.CALLCHAIN | fields,
                        branches=8 * bool(fields))
    scene.comm(7, "seven")
    scene.comm(8, "eight")
    for name in FUNCTIONS:
        scene.side(17, scene.pack("QIHH", ADDRESS[name] - 8, 0x100, 1, 0) + made.text(name))
    for stack, count in stacks.items():
        chain = [ADDRESS[name] for name in reversed(stack.split(";"))]
        # Each caller branches to its callee, and the first is mispredicted.
        branches = [
            word for i, pair in enumerate(zip(chain[1:], chain)) for word in (*pair, int(i == 0))
        ]
        for number in range(count):
            scene.sample(
                event, 1000 + len(scene.records), cpu=number % 2, tid=8 if "draw" in stack else 7,
                ip=chain[0], rest=scene.counted(made.IN_KERNEL, *chain) +
                scene.words(len(branches) // 3, *branches) * bool(fields))
    return scene.file()


class Views(Case):
    def setUp(self):
        super().setUp()
        self.save(recording(NOW, made.BRANCH_STACK), "perf.data")

    def table(self, keys, *words):
        return [
            tuple(row[key] for key in keys.split()) for row in self.page("profile", *words)["rows"]
        ]

    def test_self_and_children(self):
        keys = "function samples total_samples"
        self.assertEqual(self.table(keys, "--by", "function", "--children"),
                         [("main", 1, 100), ("draw", 40, 60), ("copy", 50, 50), ("parse", 9, 39)])
        self.assertEqual(self.table("function percent", "-s", "sym", "--percent-limit", "9%"),
                         [("copy", 50), ("draw", 40), ("parse", 9)])
        self.assertNotIn(b"TOTAL", self.ktoll("profile", "--no-children").stdout)

    def test_a_sort_key_groups_and_the_heaviest_come_first(self):
        self.assertEqual(self.table("pid samples", "-s", "pid"), [(8, 60), (7, 40)])
        self.assertEqual(self.table("tid comm", "--by", "tid", "-s", "tid"), [(7, "seven"),
                                                                              (8, "eight")])
        self.assertEqual(self.table("comm object samples", "-s", "comm,dso"),
                         [("eight", "[kernel]", 60), ("seven", "[kernel]", 40)])

    def test_filters(self):
        for words, expected in [
            (["--comms", "sev*"], [("seven", 40)]),
            (["-t", 8], [("eight", 60)]),
            (["-C", 1], [("eight", 30), ("seven", 19)]),
            (["--exclude", "7"], [("eight", 60)]),
            (["--symbols", "copy, main"], [("seven", 31), ("eight", 20)]),
            (["--dsos", "libc*"], []),
            (["--dsos", "[kernel]"], [("eight", 60), ("seven", 40)]),
        ]:
            self.assertEqual(self.table("comm samples", "--by", "comm", *words), expected, words)
        self.assertEqual(self.table("function percent", "--by", "function", "--symbols", "draw"),
                         [("draw", 40)])
        self.assertEqual(self.folded("--symbols", "parse"),
                         {"seven;main;parse;copy": 30, "seven;main;parse;parse": 9})
        self.assertEqual(self.folded("--percent-limit", 35), {"eight;main;draw": 40})
        self.refuses("only ktoll's own", "profile", "--by", "cgroup")
        self.refuses("record with --data", "profile", "--by", "data")
        self.refuses("record with --off-cpu", "profile", "--off-cpu")

    def test_trees_of_callees_and_of_callers(self):
        keys = "depth function total_samples samples"
        self.assertEqual(self.table(keys, "--tree", "top-down"), [(0, "main", 100, 1),
                                                                  (1, "draw", 60, 40),
                                                                  (2, "copy", 20, 20),
                                                                  (1, "parse", 39, 0),
                                                                  (2, "copy", 30, 30),
                                                                  (2, "parse", 9, 9)])
        self.assertEqual(
            self.table("depth function total_samples", "--tree", "bottom-up", "--percent-limit",
                       25), [(0, "copy", 50), (1, "parse", 30), (2, "main", 30), (0, "draw", 40),
                             (1, "main", 40)])
        self.assertEqual(self.table(keys, "--tree", "top-down", "--symbols", "draw"),
                         [(0, "draw", 60, 40), (1, "copy", 20, 20)])
        self.assertEqual(
            self.table("function total_samples", "--tree", "bottom-up", "--symbols", "draw"),
            [("draw", 60), ("main", 60)])
        self.assertRegex(
            self.ktoll("profile", "--tree", "caller").stdout.decode(), r"60.00% +40.00% +60   draw")

    def test_branches_from_and_to(self):
        rows = self.page("profile", "--branch-stack")["rows"]
        self.assertEqual(
            [(row["from"]["function"], row["to"]["function"], row["branches"], row["mispredicted"])
             for row in rows], [("main", "draw", 60, 40), ("main", "parse", 39, 0),
                                ("parse", "copy", 30, 30), ("draw", "copy", 20, 20),
                                ("parse", "parse", 9, 9)])
        self.refuses("no branches", "profile", "--branch-stack", "-i", self.save(recording(NOW)))

    def test_a_comparison_has_the_largest_change_first(self):
        self.save(recording(BEFORE), "old.data")
        self.assertEqual(self.table("function old_percent percent change", "--diff", "old.data"),
                         [("draw", 50, 40, -10), ("parse", 0, 9, 9), ("main", 0, 1, 1),
                          ("copy", 50, 50, 0)])
        self.assertEqual(
            self.table("function change", "--diff", "perf.data", "-i", "old.data", "--children",
                       "--percent-limit", 11), [("parse", 11)])
        lines = self.ktoll("profile", "--diff", "perf.data", "-i", "old.data", "--format",
                           "folded").stdout.decode()
        self.assertIn("eight;main;draw 40 10\neight;main;draw;copy 20 0\n", lines)
        self.assertIn(b"-10.00%", self.ktoll("profile", "--diff", "old.data").stdout)
        self.refuses("missing.data", "profile", "--diff", "missing.data")

    def test_a_copy_is_unwound_by_frame_pointers_and_weighs_its_sleep(self):
        path = self.save(scenes.copies().file())
        self.assertEqual(
            self.table("location total_ns", "--off-cpu", "--by", "address", "--symbols", "[anon]",
                       "-i", path),
            [(f"[anon]+{address:#x}", 700) for address in (0x1010, 0x101f, 0x102f)])
