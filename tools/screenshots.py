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
COLOURS = "#1d2025 #e06c75 #98c379 #e5c07b #61afef #c678dd #56b6c2 #d7dae0".split()


def capture(folder: Path, ktoll: Path) -> str:
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/tmux"]
    subprocess.run([*tmux, "new", "-d", f"-x{COLUMNS}", f"-y{LINES}", "env", "LC_ALL=C.UTF-8",
                    str(ktoll), "top", "-i", "storm.data"], cwd=folder, check=True)
    time.sleep(1)
    text = subprocess.check_output([*tmux, "capture-pane", "-peN"], text=True)
    subprocess.run([*tmux, "kill-server"], check=True)
    return text


def paint(text: str) -> str:
    """From the escapes that tmux gives for colour, bold and reverse."""
    parts, colour, bold, reverse = [], 7, False, False
    for codes, run in re.findall(r"\x1b\[([\d;]*)m([^\x1b]*)", f"\x1b[0m{text.rstrip()}"):
        for code in map(int, codes.split(";")):
            colour = code - 30 if 30 <= code <= 37 else 7 if code in (0, 39) else colour
            bold, reverse = code == 1 or (code > 0 and bold), code == 7 or (code > 0 and reverse)
        ink, paper = (0, colour) if reverse else (colour, 0)
        parts.append(f'<span style="color:{COLOURS[ink]};background:{COLOURS[paper]};'
                     f'font-weight:{700 if bold else 400}">{html.escape(run)}</span>')
    return (f'<meta charset=utf-8><pre style="font:14px/17px DejaVu Sans Mono;padding:12px;'
            f'width:{COLUMNS}ch;background:{COLOURS[0]}">{"".join(parts)}</pre>')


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
            helpers.settle(browser)
            browser.find_element("css selector", part).screenshot(f"{TOP}/docs/{picture}.png")


if __name__ == "__main__":
    main()
