#!/usr/bin/python3
"""Draws the manual's pictures from a recording that a guest made, with tmux and Chromium."""

import argparse
import html
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
COLUMNS, LINES = 112, 22
INK, PAPER = "#d7dae0", "#1d2025"
CUBE = "00 5f 87 af d7 ff".split()


def capture(folder: Path, ktoll: Path) -> str:
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/tmux"]
    subprocess.run([*tmux, "new", "-d", f"-x{COLUMNS}", f"-y{LINES}", "env", "LC_ALL=C.UTF-8",
                    str(ktoll), "top", "-i", "storm.data"], cwd=folder, check=True)
    time.sleep(1)
    text = subprocess.check_output([*tmux, "capture-pane", "-peN"], text=True)
    subprocess.run([*tmux, "kill-server"], check=True)
    return text


def paint(text: str) -> str:
    """From the escapes that tmux gives for bold, reverse, and colours of its 6x6x6 cube."""
    parts, colour, bold, reverse = [], INK, False, False
    for codes, run in re.findall(r"\x1b\[([\d;]*)m([^\x1b]*)", f"\x1b[0m{text.rstrip()}"):
        for cube, code in re.findall(r"(38;5;)?(\d+)", codes):
            if cube:
                colour = "gray" if int(code) > 231 else "#" + "".join(
                    CUBE[(int(code) - 16) // step % 6] for step in (36, 6, 1))
                continue
            colour = INK if code in ("0", "39") else colour
            bold = code == "1" or (code != "0" and bold)
            reverse = code == "7" or (code != "0" and reverse)
        ink, paper = (PAPER, colour) if reverse else (colour, PAPER)
        parts.append(f'<span style="color:{ink};background:{paper};'
                     f'font-weight:{700 if bold else 400}">{html.escape(run)}</span>')
    return (f'<meta charset=utf-8><pre style="font:14px/17px DejaVu Sans Mono;padding:12px;'
            f'width:{COLUMNS}ch;background:{PAPER}">{"".join(parts)}</pre>')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=TOP / "build")
    parser.add_argument("recording", nargs="?", default=TOP / "tests/recordings/version-1.data")
    options = parser.parse_args()
    ktoll = options.build.resolve() / "ktoll"
    sys.path.append(str(TOP / "tests/files"))
    helpers = import_module("browser")
    with tempfile.TemporaryDirectory() as name, helpers.start_browser(1200, 1400) as browser:
        folder = Path(name)
        shutil.copy(options.recording, folder / "storm.data")
        (folder / "screen.html").write_text(paint(capture(folder, ktoll)))
        subprocess.run([ktoll, "export", "-i", "storm.data", "-o", "page.html"], cwd=folder,
                       check=True)
        for picture, part in ("screen", "pre"), ("page", "#time"):
            browser.get((folder / f"{picture}.html").as_uri())
            element = browser.find_element("css selector", part)
            browser.execute_script("arguments[0].style.padding = '12px'", element)
            browser.execute_script("dispatchEvent(new Event('resize'))")
            helpers.settle(browser)
            element.screenshot(f"{TOP}/docs/{picture}.png")


if __name__ == "__main__":
    main()
