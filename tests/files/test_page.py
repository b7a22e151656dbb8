"""The HTML report, in headless Chromium."""

import html
import json
import re
import unittest

import made
import scenes
from browser import CAN_BROWSE, settle, start_browser
from common import RECORDED, Case, needs_root, sums
from scenes import SECOND, US

GUTTER, AXIS, LOAD, LANE, ROW = 64, 20, 26, 15, 18


def only_samples(*counts):
    out = made.Made()
    out.event("cpu-clock", 1, 0, hz=1000)
    out.mmap(-1, scenes.TEXT, 0x1000, scenes.TEXT, "[kernel.kallsyms]_text")
    out.comm(7, "app")
    for function, count in zip((scenes.WORK_FN, scenes.TASKLET_FN), counts):
        for _ in range(count):
            out.sample(1, SECOND + len(out.records) * US, 0, 7, function, period=1000)
    return out.file()


def named_samples(*counts):
    """With its own names, as a baseline needs."""
    out = made.Made()
    out.event("cpu-cycles", 0, 0, hz=1000)
    whole = out.pack("IHHI", 32769, 0, 0, len(scenes.KALLSYMS)) + scenes.KALLSYMS.encode()
    out.add(32772, whole)
    out.add(32773)
    out.features = scenes.simpleperf().features
    out.comm(7, "app")
    for function, count in zip((scenes.WORK_FN, scenes.TASKLET_FN), counts):
        for _ in range(count):
            out.sample(1, SECOND + len(out.records) * US, 0, 7, function)
    return out.file()


class Text(Case):
    def test_the_tables_are_there_without_a_script(self):
        page = self.ktoll("export", "--format", "html", "-i", RECORDED, "-o", "-").stdout.decode()
        text = html.unescape(re.sub(r"<[^>]*>", " ", page[:page.index("<script")]))
        summary = self.page("summary", "--by", "work", "-i", RECORDED)
        for row in summary["rows"]:
            self.assertRegex(text, rf"{row['class']} +{re.escape(row['name'])}\S*( \(\w+\))? +"
                                   rf"{row['count']} ")
        self.assertRegex(text, r"(?s)Where the time went.*[Ss]torm.*Kernel work.*Tasks.*Cgroups")


@unittest.skipUnless(CAN_BROWSE, "chromium, chromedriver or selenium is not installed")
class Browser(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(start_browser())

    def open(self, *words):
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        self.ktoll("export", *words, "-o", "page.html")
        self.browser.get((self.folder / "page.html").as_uri())
        settle(self.browser)

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        messages = [json.loads(entry["message"])["message"]
                    for entry in self.browser.get_log("performance")]
        self.assertLessEqual({one["params"]["request"]["url"] for one in messages
                              if one["method"] == "Network.requestWillBeSent"},
                             {(self.folder / "page.html").as_uri()})

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        settle(self.browser)
        return self.find(selector).text

    def click(self, selector):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})",
                                    self.find(selector))
        self.find(selector).click()
        settle(self.browser)

    def keys(self, selector, *keys):
        from selenium.webdriver import Keys

        for key in keys:
            self.find(selector).send_keys(getattr(Keys, key, key))
            settle(self.browser)

    def point(self, selector, *places):
        """Presses at the first, and lets go at the last. An x below 1 is a part of the time."""
        from selenium.webdriver import ActionChains

        box = self.browser.execute_script(
            "arguments[0].scrollIntoView({block: 'center'});"
            "return arguments[0].getBoundingClientRect()", self.find(selector))
        actions = ActionChains(self.browser, duration=0)
        for number, (x, y) in enumerate(places):
            x = GUTTER + x * (box["width"] - GUTTER) if x < 1 else x
            actions.w3c_actions.pointer_action.move_to_location(round(box["x"] + x),
                                                                round(box["y"] + y))
            if not number:
                actions.click_and_hold()
        actions.release().perform()
        settle(self.browser)

    def table(self, selector):
        return self.browser.execute_script("""
            const table = arguments[0], heads = [...table.tHead.rows[0].cells];
            return [...table.tBodies[0].rows].map(row => Object.fromEntries([...row.cells].map(
                (cell, i) => [heads[i].dataset.key ?? heads[i].textContent,
                              cell.dataset.value ? +cell.dataset.value : cell.textContent])))""",
                                           self.find(f"{selector} table"))

    def functions(self):
        return +sums(self.table("#functions"), "SAMPLES", "FUNCTION")

    def profile(self, *words):
        rows = self.page("profile", "--by", "function", *words, "-i", RECORDED)["rows"]
        return +sums(rows, "samples", "function")

    def window(self, selector):
        return re.findall(r"\d+\.\d{6}", self.text(selector))

    def test_the_figures_are_the_jsons(self):
        self.open("-i", RECORDED)
        summary = self.page("summary", "--by", "work", "-i", RECORDED)
        for row in summary["rows"]:
            row.update({f"wait.{key}": value for key, value in row["wait"].items()})
        for selector, rows, keys in (
                ("#works", summary["rows"], "class count self_ns p99_ns max_wall_ns wait.max_ns"),
                ("#tasks", summary["tasks"], "tid comm self_ns toll_ns wait_ns"),
                ("#cgroups", summary["cgroups"], "name self_ns toll_ns p99_wait_ns")):
            self.assertTrue(rows)
            self.assertCountEqual(
                [[row[key] for key in keys.split()] for row in self.table(selector)],
                [["-" if row[key] is None else row[key] for key in keys.split()] for row in rows])
        for ours, cpu in zip(self.table("#ledger"), summary["cpus"]):
            self.assertAlmostEqual(ours["irq"], 100 * cpu["irq_ns"] / cpu["elapsed_ns"], 5)
        self.assertEqual(self.functions(), self.profile())
        for storm in self.page("storm", "-i", RECORDED)["storms"]:
            self.assertIn(storm["name"], self.text("#storms"))
        self.assertEqual(self.browser.execute_script("return [...heat.cells.values()]"
                                                     ".reduce((sum, cell) => sum + cell.count, 0)"),
                         len(self.lines("timehist", "-i", RECORDED)))

    def test_tables_sort_both_ways(self):
        self.open("-i", RECORDED)
        for downwards in True, False:
            self.click("#works th[data-key=count] button")
            counts = [row["count"] for row in self.table("#works")]
            self.assertEqual(counts, sorted(counts, reverse=downwards))
        self.keys("#works th[data-key=class] button", "ENTER")
        classes = [row["class"] for row in self.table("#works")]
        self.assertEqual(classes, sorted(classes))

    def test_a_range_gives_the_flame_graph_just_its_samples(self):
        self.open("-i", RECORDED)
        for canvas in "#timeline", "#heat":
            self.point(canvas, (0.3, 40), (0.4, 40), (0.55, 40))
            inside = self.profile("--time", ",".join(self.window("#selection")))
            self.assertEqual(self.functions(), inside)
            self.assertIn(f"{inside.total():,} samples in the selection", self.text("#shown"))
            self.assertLess(inside.total(), self.profile().total() / 2)
        self.click("#unselect")
        self.assertEqual(self.functions(), self.profile())

    def test_the_keyboard_zooms_pans_and_selects(self):
        def view():
            return [float(one) for one in self.window("#view")]

        def drawing():
            return self.browser.execute_script("return $('timeline').toDataURL()")

        self.open("-i", RECORDED)
        (start, end), whole = view(), drawing()
        self.keys("#timeline", "+", "+", "RIGHT")
        self.assertAlmostEqual(view()[0], start + (end - start) * (3 / 8 + 0.05), 5)
        self.assertAlmostEqual(view()[1] - view()[0], (end - start) / 4, 5)
        self.assertNotEqual(drawing(), whole)
        self.keys("#timeline", "ENTER")
        self.assertEqual(self.functions(), self.profile("--time", ",".join(self.window("#view"))))
        self.keys("#timeline", "ESCAPE", "0")
        self.assertEqual(drawing(), whole)
        self.click("#theme")
        self.assertNotEqual(drawing(), whole)
        self.assertEqual(self.find("body").value_of_css_property("background-color"),
                         "rgba(20, 24, 29, 1)")

    def test_a_worst_span_is_found_and_has_its_samples(self):
        self.open("-i", self.save(scenes.own()))
        number = 1 + [row["title"] for row in self.table("#works")].index("NET_RX")
        self.click(f"#works tbody tr:nth-child({number}) button")
        self.assertEqual(self.text("#selection"), "Selected softirq NET_RX on CPU 0 at 1.000030: "
                                                  "ran 10.0 us, after a wait of 18.0 us")
        self.assertEqual(self.window("#view"), ["1.000020", "1.000050"])
        self.assertEqual(self.functions(), {"hot": 1})
        self.assertEqual(self.browser.switch_to.active_element, self.find("#timeline"))
        self.keys("#timeline", "-", "ESCAPE")
        self.point("#timeline", (0.15, AXIS + LOAD + 3.5 * LANE))
        self.assertIn("Selected irq nic:5 on CPU 0 at 1.000010", self.text("#selection"))
        self.assertEqual(self.text("#shown"), "0 samples in the selection.")
        self.click("#unselect")
        self.keys("#timeline", "n")
        self.assertIn("workqueue work_fn on CPU 0 at 1.000050: ran 100 us", self.text("#selection"))
        self.point("#heat", (0.001, AXIS + 3))
        self.assertIn("work_fn", self.text("#selection"))

    def test_the_flame_graph_zooms_searches_and_turns(self):
        self.open("-i", RECORDED)
        stacks = self.folded("--by", "work", "-i", RECORDED)
        for by, key in ("work", "work"), ("CPU", "cpu"), ("cgroup", "cgroup"), ("process", "pid"):
            self.find(f"#by option:nth-child({'work CPU process cgroup'.split().index(by) + 1})"
                      ).click()
            most = max(sums(self.page("profile", "--by", key, "-i", RECORDED)["rows"], "samples",
                            key).values())
            self.point("#flame", (3, 1.5 * ROW))
            self.assertIn(f": {most:,} samples", self.text("#frame"))
        self.keys("#search", "burn")
        found = sum(n for stack, n in stacks.items() if "burn" in stack.lower())
        self.assertIn(f"{found:,} samples",
                      self.text("#matched"))
        self.assertEqual(list(self.functions()), ["burn"])
        callers = sums(({"caller": stack.split(";")[-2], "n": n} for stack, n in stacks.items()
                        if stack.endswith(";burn")), "n", "caller")
        self.assertLessEqual(callers, sums(self.table("#callers"), "SAMPLES", "FUNCTION"))
        self.find("#by option:last-child").click()
        self.click("#bottom-up")
        self.keys("#flame", "DOWN", "RIGHT", "LEFT", "ENTER")
        ((hottest, count),) = self.profile().most_common(1)
        self.assertRegex(self.text("#frame"), rf"^{re.escape(hottest)} in .*: {count:,} samples")
        self.assertEqual(self.text("#callees-title"), f"Callees of {hottest}")

    def test_two_recordings_are_compared(self):
        self.open("-i", self.save(named_samples(30, 10)), "--diff",
                  self.save(named_samples(10, 10), "old.data"))
        self.assertHas(self.row(self.table("#functions"), FUNCTION="work_fn"), SAMPLES=30,
                       BEFORE=0.5, CHANGE=0.25)
        self.click("#widths-before")
        self.point("#flame", (0.6, 3.5 * ROW))
        self.assertEqual(self.text("#frame"),
                         "tasklet_fn in [kernel]: 10 samples, 25.00%, from 50.00% (-25.00%)")

    def test_names_stay_text(self):
        self.open("-i", self.save(scenes.own(names=scenes.HOSTILE), "<u>&.data"), "--threshold",
                  "0.001")
        self.keys("#timeline", "n", "ESCAPE")
        text = self.text("body")
        for name in (r"</script>;\x0a\x1b[2J", r"<img src=x onerror=alert(1)>\x1b]0;t\x07",
                     r"<!--<script>;a\x0ab 7\xe2\x80\xae", r"""&lt;<b>"'\x1b[31m;\x0a""",
                     "<u>&.data",
                     "lost 8 (ring_full)", "Storm 1"):
            self.assertIn(name, text)
        self.assertEqual(self.browser.execute_script(
            "return document.querySelectorAll('img, u, main b, script').length"), 2)

    def test_what_is_absent_is_said(self):
        for data, absent, present in (
                (only_samples(), ["no spans", "no samples", "no timeline"], []),
                (only_samples(3, 1), ["no spans"], ["All 4 samples"]),
                (scenes.kernel_work().file(), ["no samples"], ["TASKLET", "in view"]),
                (scenes.kernel_work(switches=False).file(), ["no task switches"], ["TASKLET"])):
            self.open("-i", self.save(data))
            for words in absent + present:
                self.assertIn(words, self.text("body"))

    @needs_root
    def test_a_summary_says_so_and_keeps_the_outliers(self):
        self.ktoll("record", "--", "ktoll-load", "udp", "600000x")
        self.open()
        self.assertIn("This is a summary", self.text("#summary"))
        kept = self.browser.execute_script(
            "return lanes.flatMap(lane => [...lane.ends].map((end, i) => lane.depth > 1 &&"
            "subjects[lane.subjects[i]].name === 'NET_RX' ? end - lane.begins[i] : 0))")
        spans = self.lines("timehist", "-n", "NET_RX", "--min", f"{sorted(kept)[-1000]}ns")
        self.assertEqual(sorted(kept)[-1000:], sorted(line["wall_ns"] for line in spans
                                                      if "name" in line)[-1000:])
        self.assertLess(len(kept), 500000)
        for number, row in enumerate(self.table("#works")[:5], 1):
            self.click(f"#works tbody tr:nth-child({number}) button")
            self.assertIn(f"{row['title']} on CPU", self.text("#selection"))
