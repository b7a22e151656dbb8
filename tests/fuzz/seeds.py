"""Writes a seed for each made-up recording and each of the fuzzer's commands."""

import gzip
import sys
from pathlib import Path

import scenes

COMMANDS = 14

files = [
    scenes.kernel_work().file(), scenes.kernel_work(">").pipe(),
    scenes.kernel_work().file(packing=81), scenes.kernel_work().pipe(packing=83),
    scenes.kernel_work(switches=False).file(), scenes.every_record().file(),
    scenes.every_record(">").file(), scenes.every_record().file(finished=False),
    scenes.hiperf().file(), gzip.compress(scenes.hiperf().file(), 0),
    scenes.simpleperf().file(), scenes.own(), scenes.own(pipe=True),
]
for number, data in enumerate(files):
    for command in range(COMMANDS):
        (Path(sys.argv[1]) / f"{number}-{command}").write_bytes(data + bytes([command]))
