"""Usage: seeds.py TARGET FOLDER. Writes the inputs that a fuzzer starts from."""

import gzip
import lzma
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import scenes

COMMANDS = 30
AS_ELF, AS_ARM64_ELF, AS_PERF_MAP, AS_JITDUMP, AS_EVENTS = range(5)
FOLDER = Path(sys.argv[2])


def recordings():
    files = [
        scenes.kernel_work().file(), scenes.kernel_work(">").pipe(),
        scenes.kernel_work().file(packing=81), scenes.kernel_work().pipe(packing=83),
        scenes.kernel_work(switches=False).file(), scenes.every_record().file(),
        scenes.every_record(">").file(), scenes.every_record().file(finished=False),
        scenes.hiperf().file(), gzip.compress(scenes.hiperf().file(), 0),
        scenes.simpleperf().file(), scenes.own(), scenes.own(pipe=True), scenes.copies().file(),
    ]
    return [(data, command) for data in files for command in range(COMMANDS)]


def library(compiler, *flags):
    subprocess.run([
        compiler, "-O1", "-shared", "-fPIC", "-nostdlib",
        "-Wl,-z,noseparate-code,-z,max-page-size=16", *flags,
        Path(__file__).with_name("seed.c"), "-o", FOLDER / "library"
    ], check=True)
    return (FOLDER / "library").read_bytes()


def symbols():
    (FOLDER / "inner").write_bytes(lzma.compress(library("gcc")))
    subprocess.run(
        ["objcopy", "-S", "--add-section", f".gnu_debugdata={FOLDER}/inner", FOLDER / "library"],
        check=True)
    packed = (FOLDER / "library").read_bytes()
    kinds = [["-g"], ["-gdwarf-4", "-fno-asynchronous-unwind-tables"], ["-g", "-gz"]]
    dump = (struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 1, 0, 0) +
            struct.pack("<II6Q4s", 0, 60, 5, 1, 9, 9, 4, 1, b"one") +
            struct.pack("<II7Q", 1, 64, 6, 1, 20, 9, 20, 4, 1))
    return [
        (packed, AS_ELF),
        *((library("gcc", *flags), AS_ELF) for flags in kinds),
        *((library(compiler, "-g"), AS_ARM64_ELF)
          for compiler in filter(shutil.which, ["aarch64-linux-gnu-gcc"])),
        (b"10 20 one\n0x18 4 two words\r\n", AS_PERF_MAP),
        (dump, AS_JITDUMP),
        (b"{cs,faults/period=3,name=x/u}:S, r1a8:ppk,msr/event=0x0/,LLC-loads", AS_EVENTS),
    ]


for number, (data, choice) in enumerate({"views": recordings, "symbols": symbols}[sys.argv[1]]()):
    (FOLDER / str(number)).write_bytes(data + bytes([choice]))
