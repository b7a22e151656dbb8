#!/usr/bin/env python3
"""Boots each guest under QEMU's software emulation, and prints its tests' results as TAP."""

import argparse
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from kernels import KERNELS
from userland import make_extra, make_root, pack

TOP = Path(__file__).resolve().parents[2]
TIMEOUT_S = 1500
TESTS_FAILED = 3  # An exit status, for failures that the output has told of.
MACHINES = {
    # QEMU 7 can leave wrong flags after cmpxchg16b, which crashes the kernel's allocator.
    "amd64": ["qemu-system-x86_64", "-cpu", "qemu64,-cx16"],
    "arm64": ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72"],
}
# With a thread for each CPU, QEMU 7 can run stale code while the kernel patches a tracepoint in,
# which crashes the guest.
EMULATION = ["-accel", "tcg,thread=single"]
# This clock goes on by 4 ns for each instruction of any CPU, and jumps to the next timer when all
# are idle, so a guest cannot tell how fast or how busy the host is. It suits tests that keep one
# CPU busy at a time, best the last: a busy CPU can starve the next, and its turns fall inside the
# timer interrupts of the others. Other tests get a boot of their own, on the host's clock.
COUNTED_CLOCK = ["-icount", "shift=2,sleep=off"]
ON_COUNTED_CLOCK = {"interrupts", "work", "recording", "profiles", "large", "runtimes",
                    "containers", "storms", "recipes"}
# These spin, with no pause, while the next CPU starts. The guest's init starts the others instead.
STARVED_AT_BOOT = {"5.10", "6.1"}
CONSOLES = {"amd64": "console=ttyS0 tsc=reliable", "arm64": "console=ttyAMA0"}
# The last one locks the kernel down for good.
EVERYTHING = ("interrupts,work,recording,threads,counts,times,stream,floods,profiles,storms,"
              "hotplug,limits")


@dataclass
class Guest:
    name: str
    kernel: str
    tests: str = EVERYTHING
    arguments: str = ""
    cpus: int = 3
    extras: tuple[str, ...] = ()


GUESTS = [
    *(Guest(kernel, kernel) for kernel in KERNELS if kernel != "6.1"),
    Guest("6.1", "6.1", EVERYTHING.replace("storms,", "")),
    Guest("64-cpus", "6.12", "large", "lpj=10000000", cpus=64),
    Guest("threadirqs", "6.1", "interrupts,work,counts", "threadirqs preempt=full"),
    Guest("cgroup-v1", "5.10", "threads", "KTOLL_CGROUP_V1=only"),
    Guest("containers", "6.12", "runtimes,containers", extras=("crun",)),
    # On this kernel crun cannot start from a tmpfs.
    Guest("containers-v1", "5.10", "containers", "KTOLL_CGROUP_V1=only rootfstype=ramfs",
          extras=("crun",)),
    # crun refuses a hybrid host that has a controller left in v2, and these have no v1 here.
    Guest("containers-hybrid", "6.12", "containers",
          "KTOLL_CGROUP_V1=hybrid cgroup_disable=cpuset,memory", extras=("crun",)),
    Guest("serve", "6.12", "serve", extras=("crun", "prometheus", "deploy")),
    Guest("flight", "6.12", "flight"),
    Guest("recipes", "6.12", "recipes", extras=("crun", "docs")),
]


def boot(guest: Guest, cache: Path, initrd: Path, tests: list[str], counted: bool) -> str:
    kernel, log = KERNELS[guest.kernel], cache / f"{guest.name}{'-counted' * counted}.log"
    arguments = (f"{CONSOLES[kernel.arch]} quiet panic=-1 cryptomgr.notests {guest.arguments} "
                 f"KTOLL_TESTS={','.join(tests)} KTOLL_ONLY={os.environ.get('KTOLL_ONLY', '*')}")
    if counted and guest.kernel in STARVED_AT_BOOT:
        arguments += " maxcpus=1"
    with log.open("wb") as out:
        subprocess.run(
            ["timeout", str(TIMEOUT_S), *MACHINES[kernel.arch], *EMULATION,
             *COUNTED_CLOCK * counted,
             "-smp", str(guest.cpus), "-m", "1536", "-nic", "none", "-nodefaults",
             "-display", "none", "-no-reboot", "-serial", "stdio",
             "-kernel", str(kernel.image(cache)), "-initrd", str(initrd), "-append", arguments,
             # The first two share an interrupt line.
             "-device", "edu,addr=4", "-device", "edu,addr=8", "-device", "edu,addr=9"],
            stdin=subprocess.DEVNULL, stdout=out, stderr=out)
    text = log.read_text(errors="replace")
    if "# all tests ran" not in text:
        text += f"\nnot ok 0 - the guest did not finish; see {log}\n"
    return text


def test(guest: Guest, cache: Path, roots: dict[str, Path], module: Path, names: str | None) -> str:
    initrd, text, start = cache / f"{guest.name}.initrd", "", time.monotonic()
    pack([roots[name] for name in (KERNELS[guest.kernel].arch, *guest.extras)], module, initrd)
    for counted in (True, False):
        tests = [name for name in (names or guest.tests).split(",")
                 if (name in ON_COUNTED_CLOCK) == counted]
        if tests:
            text += boot(guest, cache, initrd, tests, counted)
    initrd.unlink()
    text = re.sub(r"^((?:not )?ok \d+ (?:- |# SKIP ))", rf"\g<1>{guest.name}: ", text, flags=re.M)
    return f"{text}# {guest.name} took {time.monotonic() - start:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=TOP / "build")
    parser.add_argument("--tests", help=f"some of {EVERYTHING}")
    parser.add_argument("--jobs", type=int, default=max(2, (os.cpu_count() or 1) // 2))
    parser.add_argument("guests", nargs="*", help=" ".join(guest.name for guest in GUESTS))
    options = parser.parse_args()
    guests = [guest for guest in GUESTS if guest.name in (options.guests or [guest.name])]
    if len(guests) < len(options.guests):
        parser.error("there is no such guest")
    build = options.build.resolve()
    cache = build / "guests"
    kernels = [KERNELS[name] for name in sorted({guest.kernel for guest in guests})]
    roots = {arch: make_root(TOP, build, cache, arch) for arch in {k.arch for k in kernels}}
    roots |= {name: make_extra(TOP, cache, name) for name in {e for g in guests for e in g.extras}}
    modules = {}
    for kernel in kernels:
        kernel.fetch(cache)
        modules[kernel.name] = kernel.build_module(cache, TOP / "tests/guest/module")
    failed = False
    with ThreadPoolExecutor(options.jobs) as pool:
        for text in pool.map(
                lambda one: test(one, cache, roots, modules[one.kernel], options.tests), guests):
            print(text, flush=True)
            failed |= bool(re.search(r"^(not ok \d+ -|exited )", text, re.M))
    sys.exit(TESTS_FAILED if failed else 0)


if __name__ == "__main__":
    main()
