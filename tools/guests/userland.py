"""A guest's files: busybox, our programs and their libraries."""

import os
import re
import shutil
from pathlib import Path

from archive import Archive, run
from kernels import BOOKWORM, CROSS

ARM64_PACKAGES = """libbpf-dev libbpf1 libelf-dev libelf1 libdw-dev libdw1 libjansson-dev
    libjansson4 libcmocka-dev libcmocka0 zlib1g zlib1g-dev libzstd1 libzstd-dev liblzma5
    libbz2-1.0 libbz2-dev liblzma-dev libiberty-dev libevent-dev libevent-core-2.1-7
    libevent-extra-2.1-7 libprotobuf-c-dev libprotobuf-c1 libncurses-dev libncursesw6
    libtinfo6""".split()
# What only some guests get, on amd64: programs, and the packages that they come in.
EXTRAS = {
    "crun": (["crun"], """crun libcap2 libseccomp2 libsystemd0 libyajl2 libgcrypt20 libgpg-error0
        liblz4-1""".split()),
    "prometheus": (["prometheus", "promtool"], ["prometheus"]),
}
HOST_LIBRARIES = [Path("/lib/x86_64-linux-gnu"), Path("/usr/local/lib")]


def fetch_sysroot(cache: Path, name: str, arch: str, packages: list[str]) -> Path:
    sysroot = cache / f"sysroot-{name}"
    stamp = sysroot / "whole"
    if not stamp.exists() or stamp.read_text().split() != packages:
        Archive(cache, BOOKWORM.split(), arch).unpack(packages, sysroot)
        stamp.write_text(" ".join(packages))
    return sysroot


def cross_build(top: Path, build: Path, sysroot: Path) -> list[Path]:
    """Builds for arm64, and returns the folders of the libraries."""
    folders = [sysroot / "usr/lib/aarch64-linux-gnu", sysroot / "lib/aarch64-linux-gnu"]
    libraries = ("-lbpf -ldw -lelf -ljansson -lzstd -lz -llzma -levent_extra -levent_core -liberty "
                 "-lprotobuf-c -lncursesw -ltinfo -lm -pthread")
    run("make", "-sC", top, f"-j{os.cpu_count()}", f"BUILD={build}", f"CC={CROSS['arm64']}gcc",
        f"AR={CROSS['arm64']}ar", "PKG_CONFIG=true", f"KT_LIBS={libraries}",
        f"STATIC_LIBS={libraries} -lbz2", f"CFLAGS=-O2 -isystem {sysroot}/usr/include",
        f"LDFLAGS=-L{folders[0]} -L{folders[1]} -Wl,-rpath-link,{folders[0]}:{folders[1]}",
        "guest-programs", "all", "STATIC=1")
    return [*folders, Path("/usr/aarch64-linux-gnu/lib")]


def copy_program(program: Path, to: Path, root: Path, folders: list[Path]) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(program, to)
    for name in re.findall(r"Shared library: \[(.*)\]", run("readelf", "-d", program)):
        if not (root / "lib" / name).exists():
            library = next(folder / name for folder in folders if (folder / name).exists())
            copy_program(library, root / "lib" / name, root, folders)


def make_root(top: Path, build: Path, cache: Path, arch: str) -> Path:
    packages = ["busybox-static"] + (ARM64_PACKAGES if arch == "arm64" else [])
    sysroot, root = fetch_sysroot(cache, arch, arch, packages), cache / f"root-{arch}"
    folders = HOST_LIBRARIES
    if arch == "arm64":
        build = build / "arm64"
        folders = cross_build(top, build, sysroot)
    else:
        run("make", "-sC", top, f"BUILD={os.path.relpath(build, top)}", "STATIC=1")
    shutil.rmtree(root, ignore_errors=True)
    for program in (build / "ktoll", build / "ktoll-load", build / "ktoll-stacks",
                    next(sysroot.glob("**/bin/busybox"))):
        copy_program(program, root / "bin" / program.name, root, folders)
    for source in (*top.glob("tests/live/test_*.c"), *top.glob("tests/guest/test_*.c")):
        copy_program(build / source.relative_to(top).with_suffix(""),
                     root / "tests" / source.stem.removeprefix("test_"), root, folders)
    shutil.copy(build / "static/ktoll", root / "bin/ktoll-static")
    shutil.copytree(build / "builds", root / "builds")
    (root / "lib64").symlink_to("lib")
    shutil.copytree("/usr/lib/locale/C.utf8", root / "usr/lib/locale/C.utf8")
    shutil.copy(top / "tests/guest/init", root)
    return root


def make_extra(top: Path, cache: Path, name: str) -> Path:
    """A name that is not in EXTRAS is a folder of the checkout."""
    root = cache / f"root-{name}"
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    if name in EXTRAS:
        programs, packages = EXTRAS[name]
        sysroot = fetch_sysroot(cache, name, "amd64", packages)
        folders = [*HOST_LIBRARIES, *sysroot.glob("**/x86_64-linux-gnu")]
        for program in programs:
            copy_program(sysroot / "usr/bin" / program, root / "bin" / program, root, folders)
    elif (top / name).exists():
        shutil.copytree(top / name, root / name)
    return root


def pack(roots: list[Path], module: Path, to: Path) -> None:
    """The kernel unpacks one archive after another."""
    to.write_bytes(b"")
    for folder, names in (*((root, ".") for root in roots), (module.parent, module.name)):
        run("sh", "-c", 'find "$0" | cpio -oH newc >>"$1"', names, to, cwd=folder)
