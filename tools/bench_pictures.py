#!/usr/bin/python3
"""Times the exports on ten million spans, the page in Chromium, and the screen."""

import argparse
import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from importlib import import_module
from pathlib import Path

from bench_files import MIB, best, quietly

SPANS = 10_000_000
SCREEN_SECONDS = 20
PAN = """
const [times, done] = arguments, frames = [];
let last;
setView(0, duration / times);
requestAnimationFrame(function step(now) {
    frames.push(now - (last ?? now));
    last = now;
    pan(frames.length % 40 < 20 ? 0.01 : -0.01);
    frames.length < 120 ? requestAnimationFrame(step) : done(frames.sort((a, b) => a - b)[114]);
});
"""


def browse(page: Path) -> None:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/files"))
    helpers = import_module("browser")
    with helpers.start_browser() as browser:
        start = time.monotonic()
        browser.get(page.as_uri())
        helpers.settle(browser)
        print(f"  it opens in {time.monotonic() - start:.2f} s; target 2 s")
        browser.execute_script("document.getElementById('time').scrollIntoView()")
        frames = [browser.execute_async_script(PAN, times) for times in (1.5, 100, 10000)]
        print(f"  while it pans, 95% of frames take up to {max(frames):.0f} ms; the browser's pace "
              "is 17 ms")


def export(ktoll: str, folder: Path, title: str, load: list[str]) -> None:
    path = str(folder / "perf.data")
    quietly([ktoll, "record", "-o", path, "--", *load])
    rows = json.loads(subprocess.check_output(
        [ktoll, "report", "--json", "-k", "irq,softirq,tasklet,workqueue,sched",
         "-i", path]))["rows"]
    spans = sum(row["count"] for row in rows)
    print(f"\n{title}: {spans} spans")
    for name, target in (("a.html", "5 s and 20 MiB for 10 million"), ("a.pftrace", "3 million"),
                         ("a.pb.gz", "none")):
        seconds, mib = best(["sh", "-c", 'rm -f "$0"; exec "$@" -o "$0"', str(folder / name), ktoll,
                             "export", "-i", path], 3)
        print(f"  {name:<10}{seconds:6.2f} s, {spans / seconds / 1e6:5.1f} million spans a second, "
              f"{(folder / name).stat().st_size / MIB:6.1f} MiB, in {mib:.0f} MiB; "
              f"target: {target}",
              flush=True)
    browse(folder / "a.html")


def watch_screen(ktoll: str) -> None:
    def busy_ns() -> int:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])

    def read_for(seconds: float) -> None:
        end = time.monotonic() + seconds
        while select.select([terminal], [], [], max(end - time.monotonic(), 0))[0]:
            os.read(terminal, MIB)

    pid, terminal = pty.fork()
    if not pid:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        os.execve(ktoll, [ktoll, "top"], {"TERM": "xterm-256color", "LANG": "C.UTF-8"})
    for title, keys in ("the screen", b""), ("with a row open", b"\r"):
        os.write(terminal, keys)
        read_for(3)
        before = busy_ns()
        read_for(SCREEN_SECONDS)
        print(f"  {title} takes {(busy_ns() - before) / SCREEN_SECONDS / 1e7:.2f}% of a CPU")
    os.write(terminal, b"q")
    os.waitpid(pid, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("parts", nargs="*", default=["storm", "mix", "screen"])
    options = parser.parse_args()
    ktoll, load = (str(options.build.resolve() / name) for name in ("ktoll", "ktoll-load"))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if "storm" in options.parts:
            export(ktoll, Path(folder), "a softirq storm", [load, "udp", f"{SPANS}x"])
        if "mix" in options.parts:
            export(ktoll, Path(folder), "every kind of load", [load, "mix", "40"])
        if "screen" in options.parts:
            print("\nunder every kind of load; target: 1% with no row open")
            with subprocess.Popen([load, "mix", str(2 * SCREEN_SECONDS + 8)], cwd=folder,
                                  stdout=subprocess.DEVNULL):
                watch_screen(ktoll)


if __name__ == "__main__":
    main()
