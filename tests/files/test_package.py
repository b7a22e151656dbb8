"""What make install and make deb give, used from outside the checkout."""

import os
import re
import shutil
import subprocess
import time
import unittest

from test_install import BUILD, TOP, Installed


class Packaged(Installed):
    def make(self, *words):
        self.call("make", "-sC", TOP, f"BUILD={os.path.relpath(BUILD, TOP)}", *words)

    def install(self, *words):
        self.make("install", f"DESTDIR={self.folder}", "PREFIX=/opt", *words)
        return self.folder / "opt"

    def commands(self):
        return re.findall(r"^  (\w+) ", self.call("ktoll"), re.M)


class Files(Packaged):
    def test_each_manual_page_has_what_the_help_has(self):
        share = self.install() / "share"
        for name in "ktoll", *(f"ktoll-{command}" for command in self.commands()):
            done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n",
                                   share / f"man/man1/{name}.1"], capture_output=True, text=True)
            self.assertEqual(done.stderr, "")
            page = " ".join(done.stdout.split())
            for line in re.findall(r"^ {2,6}(\S.*)", self.call(*name.split("-"), "-h"), re.M):
                self.assertIn(" ".join(line.split()[name == "ktoll":]), page)
            self.assertTrue((share / re.search(r"share/(\S+)", page)[1]).is_file())

    def test_each_link_in_the_installed_manual_leads_somewhere(self):
        for page in (self.install() / "share/doc/ktoll").glob("**/*.md"):
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / (path or page.name)
                self.assertTrue(target.exists(), (page.name, path))
                if anchor:
                    self.assertIn(anchor, [
                        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                        for title in re.findall(r"^#+ (.*)", target.read_text(), re.M)], page.name)

    def test_the_static_binary_is_all_there_is(self):
        self.need_static_libelf()
        (binary,) = (path for path in self.install("STATIC=1").glob("**/*") if path.is_file())
        self.assertIn("no dynamic section", self.call("readelf", "-d", binary))
        for view in "summary", "profile", "timehist":
            self.assertEqual(self.call(binary, view, "-i", "perf.data"),
                             self.call("ktoll", view, "-i", "perf.data"))

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    def test_the_package_names_its_libraries_and_runs(self):
        self.make("deb")
        (package,) = BUILD.glob("deb/*.deb")
        self.assertRegex(self.call("dpkg-deb", "-f", package, "Depends"), "libbpf1.*libdw1")
        self.call("dpkg-deb", "-x", package, "root")
        self.assertIn("NET_RX", self.call("root/usr/bin/ktoll", "report"))
        for path in ("share/man/man1/ktoll-top.1.gz", "lib/*/libktoll.so", "share/zsh/*/_ktoll",
                     "share/doc/ktoll/copyright"):
            self.assertTrue(next(self.folder.glob(f"root/usr/{path}")).exists())


class Completion(Packaged):
    def choices(self, *words):
        done = subprocess.run(["ktoll", "__complete", *words], capture_output=True, text=True)
        return [line.split("\t")[0] for line in done.stdout.splitlines()]

    def test_each_value_that_is_offered_is_taken(self):
        self.assertEqual(self.choices(""), self.commands())
        tried = 0
        for command in self.commands():
            for option in set(self.choices(command, "--")) - {"--event"}:
                for value in self.choices(command, f"{option}="):
                    self.ktoll(command, value, "--help")
                    tried += 1
        self.assertGreater(tried, 100)
        self.assertEqual(self.choices("stat", "-ecpu-clock", "--per-t"), ["--per-thread"])
        self.assertEqual(self.choices("stat", "-ae", "{task-cl"), ["{task-clock"])

    def type_in(self, shell, setup):
        def tmux(*words):
            return self.call("tmux", "-f", "/dev/null", "-S", self.folder / "tmux", *words)

        def await_line(line):
            deadline = time.monotonic() + 30
            while line not in (text := tmux("capture-pane", "-p")).split("\n"):
                self.assertLess(time.monotonic(), deadline, text)
                time.sleep(0.05)

        tmux("new", "-d", "-x", "200", shell)
        self.addCleanup(tmux, "kill-server")
        tmux("send", f"PS1='> '; {setup}", "Enter")
        await_line(">")
        for typed, line in (("timeh", "timehist"), ("-k irq lat", "-k irq latency"),
                            ("report --hi", "report --histogram"),
                            ("report -k irq,so", "report -k irq,softirq"),
                            ("top --sort=to", "top --sort=toll"),
                            ("stat -e task-cl", "stat -e task-clock"),
                            ("dump -i per", "dump -i perf.data"),
                            ("dump --input=per", "dump --input=perf.data"),
                            ("record -- ktoll-stac", "record -- ktoll-stacks")):
            tmux("send", "C-u", f"ktoll {typed}", "Tab")
            await_line(f"> ktoll {line}")

    def test_bash_completes(self):
        self.type_in("bash --norc", f"HISTFILE= XDG_DATA_DIRS={self.install()}/share; "
                     ". /usr/share/bash-completion/bash_completion")

    def test_zsh_completes(self):
        self.type_in("zsh -f", f"fpath+={self.install()}/share/zsh/site-functions; bindkey -e; "
                     "autoload compinit; compinit -uD")
