"""The library and the module as their users get them, with the manual's examples."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import unittest
from importlib.util import find_spec
from pathlib import Path

import scenes
from common import Case, needs_root

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(shutil.which("ktoll")).parent


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (TOP / "docs" / page).read_text(), re.M | re.S)


class Installed(Case):
    def setUp(self):
        super().setUp()
        self.save(scenes.own(), "perf.data")

    def call(self, *words, **variables):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=900,
                              env={**os.environ, **variables})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def need_static_libelf(self):
        if subprocess.run(["gcc", "-static", self.save("int main(void) { return 0; }", "elf.c"),
                           "-Wl,-u,elf_end", "-lelf", "-lz", "-lzstd"], cwd=self.folder,
                          capture_output=True).returncode:
            self.skipTest("this system's libelf.a does not link")


class Library(Installed):
    def symbols(self, path, *flags):
        return {line.split()[-1].split("@")[0]
                for line in self.call("nm", *flags, BUILD / path).splitlines() if " " in line}

    def run_examples(self, *static):
        root = self.folder / "root"
        self.call("make", "-sC", TOP, f"BUILD={os.path.relpath(BUILD, TOP)}", f"PREFIX={root}",
                  "install")
        flags = self.call("pkg-config", *["--static"] * len(static), "--cflags", "--libs", "ktoll",
                          PKG_CONFIG_PATH=root / "lib/pkgconfig")
        outputs = []
        for example in examples("library.md", "c"):
            self.call("gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", *static,
                      self.save(example, "example.c"), *shlex.split(flags))
            outputs.append(self.call("./a.out", LD_LIBRARY_PATH=root / "lib" if not static else ""))
        handlers, longest, profile = outputs
        self.assertEqual(handlers.splitlines(),
                         [f"{second}000010000 CPU 0: IRQ 5, nic" for second in range(1, 5)])
        self.assertRegex(longest, r"^\S+ ran for [1-9]\d+ ns")
        self.assertEqual(profile, "4 softirq:NET_RX hot\n")

    @needs_root
    def test_the_manuals_c_runs_on_the_shared_library(self):
        self.run_examples()

    @needs_root
    def test_the_manuals_c_runs_on_the_static_library(self):
        self.need_static_libelf()
        self.run_examples("-static")

    def test_what_is_exported_is_declared_and_documented(self):
        declared, documented = (set(re.findall(r"\b(ktoll_\w+)\(", (TOP / path).read_text()))
                                for path in ("include/ktoll/ktoll.h", "docs/library.md"))
        self.assertEqual(self.symbols("libktoll.so", "-D", "--defined-only") - {"KTOLL_0.1"},
                         declared)
        self.assertEqual(self.symbols("libktoll.a", "-g", "--defined-only"), declared)
        self.assertEqual(documented, declared)

    def test_the_library_has_no_state_and_neither_prints_nor_exits(self):
        self.assertFalse(self.symbols("libktoll.so", "-Du") & {
            "exit", "_exit", "abort", "stdout", "stderr", "printf", "puts", "perror", "sigaction",
            "signal", "setlocale", "setrlimit", "chdir"})
        table = self.call("objdump", "-t", BUILD / "libktoll.so")
        self.assertLessEqual(set(re.findall(r" O \.t?(?:data|bss)\s.* (\S+)$", table, re.M)),
                             {"completed.0", "__dso_handle", "__TMC_END__"})


class Module(Installed):
    @needs_root
    @unittest.skipUnless(find_spec("pandas"), "pandas is not installed")
    def test_the_manuals_python_runs(self):
        outputs = [self.call(sys.executable, "-c", one) for one in examples("python.md", "python")]
        for output, pattern in zip(outputs, (
                r"\[\(\(5, 'nic'\), 4\)\]", r"\d+ '.*' \S+ '\S+'", r"NET_RX +40000\n(?s:.*)'hot'",
                r"\[\(0, \d+\)", r"type: mmap2.*/true"), strict=True):
            self.assertRegex(output, pattern)

    @unittest.skipUnless(find_spec("mypy"), "mypy is not installed")
    def test_the_stubs_describe_the_extension(self):
        self.assertIn("Success", self.call(sys.executable, "-m", "mypy.stubtest", "ktoll._core",
                                           MYPYPATH=BUILD / "python"))

    def test_pip_installs_it_from_git(self):
        """The repository is made of the working tree, so that changes need no commit."""
        git = ["git", f"--git-dir={self.folder}/ktoll.git", "-c", "user.name=test", "-c",
               "user.email=test@localhost"]
        self.call(*git, "init", "-q")
        self.call(*git, f"--work-tree={TOP}", "-C", TOP, "add", "-A")
        self.call(*git, f"--work-tree={TOP}", "commit", "-qm", "All")
        self.call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
        python = [self.folder / "venv/bin/python", "-E"]
        self.call(*python, "-m", "pip", "install", "--no-build-isolation", "--no-index",
                  f"git+file://{self.folder}/ktoll.git", CFLAGS="-O0", PYTHONPATH="")
        self.assertEqual(self.call(*python, "-c", examples("python.md", "python")[0]),
                         "[((5, 'nic'), 4)]\n")
        (package,) = self.folder.glob("venv/lib/*/site-packages/ktoll")
        self.assertLessEqual({"_core.abi3.so", "_core.pyi", "py.typed"}, set(os.listdir(package)))
