"""Names, from each of the places that they can come from. Containers are in the guests' tests."""

import os
import re
import shutil
import subprocess
import unittest

import made
from common import DWARF, PROGRAMS, Case, needs_root, share, sums

NAMED = r"main;split;(sixty|thirty|ten);leaf"


def run(*words):
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


@needs_root
class Symbols(Case):
    def stacks(self, program, *flags, scene="split"):
        return self.folded(*DWARF, *flags, "--", program, scene, 0.2)

    def test_symbols_in_a_debug_file_or_a_folder(self):
        program = self.build("program", "-g")
        whole = self.save(program.read_bytes(), "whole")
        debug = self.split_debug(program)
        self.assertGreater(share(self.stacks(program), NAMED), 0.9)
        found = re.search(r"Build ID: (..)(\w+)", subprocess.getoutput(f"readelf -n {program}"))
        (self.folder / "symbols").mkdir()
        hidden = debug.rename(self.folder / "hidden")
        self.assertEqual(share(self.stacks(program), "leaf"), 0)
        for source, place in [(hidden, ".debug/program.debug"), (hidden, "symbols/program.debug"),
                              (hidden,
                               f"symbols/usr/lib/debug/.build-id/{found[1]}/{found[2]}.debug"),
                              (whole, "symbols/program"), (whole, f"symbols/{program}")]:
            (self.folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, self.folder / place)
            self.assertGreater(share(self.stacks(program, "--symfs", "symbols"), NAMED), 0.9, place)
            (self.folder / place).unlink()

    def test_a_debug_file_of_another_build_gives_no_name(self):
        for flag in "-Wl,--build-id", "-Wl,--build-id=none":
            program = self.build("program", "-g", flag)
            debug = self.split_debug(program)
            self.assertGreater(share(self.stacks(program), NAMED), 0.9)
            self.split_debug(self.build("other", "-g", flag, "-DLEAF=other_leaf")).rename(debug)
            self.assertEqual(share(self.stacks(program), "leaf"), 0)
            debug.unlink()
            os.mkfifo(debug)
            self.assertGreater(share(self.stacks(program), r"\[program\]$"), 0.9)
            debug.unlink()

    def test_symbols_in_gnu_debugdata(self):
        program = self.build("program")
        debug = self.split_debug(program)
        run("xz", debug)
        run("objcopy", "--add-section", f".gnu_debugdata={debug}.xz", program)
        self.assertGreater(share(self.stacks(program), NAMED), 0.9)

    def test_exported_symbols_and_stubs_of_a_stripped_program(self):
        program = self.build("program", "-rdynamic", "-s")
        self.assertGreater(share(self.stacks(program), r";main;\[program\];\[program\];"), 0.9)
        # A sample seldom lands on a stub's one instruction, so this one is made up.
        listing = subprocess.getoutput(f"objdump -dF {program}")
        offset = re.search(r"<clock_gettime@plt> \(File Offset: (\w+)\):", listing)[1]
        scene = made.Made()
        event = scene.event("cycles", 0, 0)
        scene.mmap(7, 1 << 20, 1 << 20, 0, str(program))
        scene.sample(event, 5, tid=7, ip=(1 << 20) + int(offset, 16), misc=made.USER)
        self.assertEqual(self.folded("--symfs", "/", "-i", self.save(scene.file())),
                         {":7;clock_gettime@plt": 1})

    def test_lines_and_inlined_functions(self):
        lines = (PROGRAMS / "stacks.c").read_text().splitlines()
        hot, call = (1 + next(i for i, line in enumerate(lines) if mark in line)
                     for mark in ("The hot line", "Its call"))
        for compiler in "gcc", "clang":
            program = self.build("program", "-g", "-gdwarf-4", compiler=compiler)
            self.ktoll("record", "--command-only", *DWARF, "--", program, "split", 0.2)
            self.split_debug(program)
            self.assertGreater(share(self.folded("--inline"), NAMED + ";inlined_loop$"), 0.9)
            self.assertGreater(
                share(self.folded("--inline", "--by", "line"),
                      rf";leaf \(stacks.c:{call}\);inlined_loop \(stacks.c:{hot}\)$"), 0.9)
            self.assertHas(self.page("profile", "-s", "srcline")["rows"][0], function="leaf",
                           location=f"stacks.c:{hot}")
        program.unlink()
        self.assertIn("no lines", self.ktoll("profile", "--inline").stderr)

    def test_cxx_and_rust_names_are_demangled(self):
        names = {
            "_ZN5outer5InnerIiE4spinEl": "outer::Inner<int>::spin",
            "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
            "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
        }
        for mangled, name in names.items():
            program = self.build("program", f"-DLEAF={mangled}")
            self.ktoll("record", "--command-only", "--", program, "split", 0.1)
            self.assertHas(self.page("profile", "--by", "function")["rows"][0], function=name)
            self.assertIn(
                mangled, sums(self.page("profile", "--no-demangle")["rows"], "samples", "function"))

    def test_a_replaced_program_has_its_old_names_and_never_the_new_ones(self):
        self.build("first")
        self.build("second", "-DLEAF=other_leaf")
        for replace in "cp second program", "rm program; cp second program":
            script = (f"cp first program; ./program split 0.2; sleep 0.8; {replace}; "
                      "./program split 0.4")
            self.ktoll("record", "--command-only", "--", "sh", "-c", script)
            live = self.page("profile", "--", "sh", "-c", script)
            for page in self.page("profile"), live:
                samples = sums(page["rows"], "samples", "function")
                self.assertAlmostEqual(samples["other_leaf"], 400, delta=60)
                if page is live and "rm" not in replace:
                    self.assertIn("overwritten", page["notes"][0])
                    self.assertEqual(samples["leaf"], 0)
                else:
                    self.assertAlmostEqual(samples["leaf"], 200, delta=40)

    def test_a_damaged_program_costs_only_its_own_names(self):
        program = self.build("program")
        data = bytearray(program.read_bytes())
        # The loader needs none of the section headers, which are at the end.
        data[-2000:] = b"\xf1" * 2000
        program.write_bytes(data)
        stacks = self.folded("--inline", *DWARF, "--", "sh", "-c",
                             f"{program} split 0.2; ktoll-stacks split 0.2")
        self.assertAlmostEqual(share(stacks, r"^program;.*\[program\]$"), 0.5, delta=0.1)
        self.assertAlmostEqual(share(stacks, "^ktoll-stacks;.*" + NAMED), 0.5, delta=0.1)

    def test_a_perf_map_names_compiled_code_also_once_it_is_gone(self):
        script = "ktoll-stacks perf_map 0.3 & wait; rm /tmp/perf-$!.map"
        self.ktoll("record", "--command-only", "--", "sh", "-c", script)
        for stacks in self.folded(), self.folded("--", "sh", "-c", script):
            self.assertGreater(share(stacks, ";JS:compiled loop$"), 0.9)

    def test_a_perf_map_outlasts_a_short_process(self):
        script = "for i in 1 2 3 4 5 6; do ktoll-stacks perf_map 0.02 & echo $! >>pids; wait; done"
        stacks = self.folded("--", "sh", "-c", script)
        for pid in (self.folder / "pids").read_text().split():
            os.unlink(f"/tmp/perf-{pid}.map")
        self.assertGreater(share(stacks, ";JS:compiled loop$"), 0.7)
        self.assertEqual(share(stacks, r";\[anon\]$"), 0)

    def test_a_jitdump_tells_two_functions_at_one_address_apart(self):
        self.ktoll("record", "--command-only", "--", "ktoll-stacks", "jitdump", 1)
        next(self.folder.glob("jit-*.dump")).unlink()
        for stacks in self.folded(), self.folded("--", "ktoll-stacks", "jitdump", 1):
            for name in "earlier", "renewed":
                self.assertAlmostEqual(share(stacks, f";{name}$"), 0.46, delta=0.07)

    def test_a_bpf_program_that_is_gone_keeps_its_name(self):
        rows = self.page("profile", "-F", 9999, "-k", "none", "--", "ktoll", "report", "--",
                         "ktoll-load", "udp", 0.5)["rows"]
        self.assertTrue(
            any(re.fullmatch(r"bpf_prog_\w+_kt_softirq_\w+", row["function"]) for row in rows))


@needs_root
@unittest.skipUnless(
    shutil.which("ld.lld") and shutil.which("mold"), "lld or mold is not installed")
class Linkers(Case):
    def test_each_linker_has_its_own_load_base(self):
        for linker in "bfd", "lld", "mold":
            for kind in "-pie", "-no-pie", "-static":
                program = self.build("program", f"-fuse-ld={linker}", kind)
                self.assertGreater(share(self.folded(*DWARF, "--", program, "split", 0.15),
                                         ";_start;.*" + NAMED), 0.9, (linker, kind))
