"""A guest's files: busybox, our programs and their libraries."""

import os
import re
import shutil
from pathlib import Path

from archive import Archive, run
from kernels import BOOKWORM, CROSS

ARM64_PACKAGES = """libbpf-dev libbpf1 libelf-dev libelf1 libdw-dev libdw1 libjansson-dev
    libjansson4 libcmocka-dev libcmocka0 zlib1g zlib1g-dev libzstd1 libzstd-dev liblzma5
    libbz2-1.0 liblzma-dev libiberty-dev libevent-dev libevent-core-2.1-7
    libevent-extra-2.1-7""".split()


def fetch_sysroot(cache: Path, arch: str) -> Path:
    sysroot = cache / f"sysroot-{arch}"
    packages = ["busybox-static"] + (ARM64_PACKAGES if arch == "arm64" else [])
    stamp = sysroot / "whole"
    if not stamp.exists() or stamp.read_text().split() != packages:
        Archive(cache, BOOKWORM.split(), arch).unpack(packages, sysroot)
        stamp.write_text(" ".join(packages))
    return sysroot


def cross_build(top: Path, build: Path, sysroot: Path) -> list[Path]:
    """Builds for arm64, and returns the folders of the libraries."""
    folders = [sysroot / "usr/lib/aarch64-linux-gnu", sysroot / "lib/aarch64-linux-gnu"]
    run("make", "-sC", top, f"-j{os.cpu_count()}", f"BUILD={build}", f"CC={CROSS['arm64']}gcc",
        f"AR={CROSS['arm64']}ar", "PKG_CONFIG=true",
        "KT_LIBS=-lbpf -lelf -ldw -ljansson -lzstd -lz -llzma -levent_extra -levent_core -liberty "
        "-lm -pthread",
        f"CFLAGS=-O2 -isystem {sysroot}/usr/include",
        f"LDFLAGS=-L{folders[0]} -Wl,-rpath-link,{folders[0]}:{folders[1]}", "programs")
    return [*folders, Path("/usr/aarch64-linux-gnu/lib")]


def copy_program(program: Path, to: Path, root: Path, folders: list[Path]) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(program, to)
    for name in re.findall(r"Shared library: \[(.*)\]", run("readelf", "-d", program)):
        if not (root / "lib" / name).exists():
            library = next(folder / name for folder in folders if (folder / name).exists())
            copy_program(library, root / "lib" / name, root, folders)


def make_root(top: Path, build: Path, cache: Path, arch: str) -> Path:
    sysroot, root = fetch_sysroot(cache, arch), cache / f"root-{arch}"
    folders = [Path("/lib/x86_64-linux-gnu"), Path("/usr/local/lib")]
    if arch == "arm64":
        build = build / "arm64"
        folders = cross_build(top, build, sysroot)
    shutil.rmtree(root, ignore_errors=True)
    for program in (build / "ktoll", build / "ktoll-load", build / "ktoll-stacks",
                    next(sysroot.glob("**/bin/busybox"))):
        copy_program(program, root / "bin" / program.name, root, folders)
    for source in (*top.glob("tests/live/test_*.c"), *top.glob("tests/guest/test_*.c")):
        copy_program(build / source.relative_to(top).with_suffix(""),
                     root / "tests" / source.stem.removeprefix("test_"), root, folders)
    shutil.copytree(build / "builds", root / "builds")
    (root / "lib64").symlink_to("lib")
    shutil.copytree("/usr/lib/locale/C.utf8", root / "usr/lib/locale/C.utf8")
    shutil.copy(top / "tests/guest/init", root)
    return root


def pack(root: Path, module: Path, to: Path) -> None:
    """The kernel unpacks one archive after another."""
    script = '(cd "$0" && find . | cpio -oH newc && cd "$1" && echo "$2" | cpio -oH newc) >"$3"'
    run("sh", "-c", script, root, module.parent, module.name, to)
