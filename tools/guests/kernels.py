"""Debian's kernels, and the test module built for each."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from archive import Archive, run

CROSS = {"amd64": "", "arm64": "aarch64-linux-gnu-"}
# What a newer suite's build tools link against.
TOOL_LIBRARIES = ["libc6", "libelf1t64", "zlib1g", "libzstd1"]


@dataclass(frozen=True)
class Kernel:
    name: str
    suites: str
    flavour: str  # Versions rotate, so this names a meta-package.
    arch: str = "amd64"
    own_libc: bool = False

    def folder(self, cache: Path) -> Path:
        return cache / self.name

    def image(self, cache: Path) -> Path:
        return next(self.folder(cache).glob("**/vmlinuz*"))

    def fetch(self, cache: Path) -> None:
        folder = self.folder(cache)
        if (folder / "whole").exists():
            return
        print(f"# fetching Linux {self.name}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        archive = Archive(cache, self.suites.split(), self.arch)
        images = archive.needs(f"linux-image-{self.flavour}", r"linux-(?:image|binary)-\d\S+")
        archive.unpack(images[:1], folder, "*/vmlinuz*")
        parts = archive.needs(f"linux-headers-{self.flavour}", r"linux-(?:headers|kbuild)-\d\S+")
        archive.unpack([part for part in parts if "headers" in part], folder)
        if self.arch != "amd64":
            archive = Archive(cache, self.suites.split(), "amd64")
        archive.unpack([part for part in parts if "kbuild" in part], folder)
        if self.own_libc:
            archive.unpack(TOOL_LIBRARIES, folder)
            wrap_tools(folder)
        (folder / "whole").touch()

    def build_module(self, cache: Path, source: Path) -> Path:
        folder = self.folder(cache)
        headers = next(folder.glob("usr/src/*/.config")).parent
        makefile = headers / "Makefile"
        makefile.write_text(re.sub(r"(?<=[\s=])(/\S*)?/usr/src/", f"{folder}/usr/src/",
                                   makefile.read_text()))
        shutil.copytree(source, folder / "module", dirs_exist_ok=True)
        run("make", "-C", headers, f"M={folder}/module", f"CROSS_COMPILE={CROSS[self.arch]}",
            f"CC={CROSS[self.arch]}gcc", "CONFIG_DEBUG_INFO_BTF_MODULES=",
            "CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT=", "modules")
        return folder / "module/ktplant.ko"


def wrap_tools(folder: Path) -> None:
    libraries = folder / "usr/lib/x86_64-linux-gnu"
    for tool in list(folder.glob("usr/lib/linux-kbuild-*/**/*")):
        if tool.is_file() and not tool.is_symlink() and tool.read_bytes().startswith(b"\x7fELF"):
            real = tool.rename(f"{tool}.elf")
            tool.write_text(f'#!/bin/sh\nexec "{libraries}/ld-linux-x86-64.so.2" --argv0 "$0" '
                            f'--library-path "{libraries}" "{real}" "$@"\n')
            tool.chmod(0o755)


BOOKWORM = "bookworm bookworm-security"
KERNELS = {kernel.name: kernel for kernel in (
    Kernel("5.10", "bullseye", "amd64"),
    Kernel("6.1", BOOKWORM, "amd64"),
    Kernel("6.12", BOOKWORM, "6.12-amd64"),
    Kernel("6.12-rt", BOOKWORM, "6.12-rt-amd64"),
    Kernel("newest", "trixie-backports trixie", "amd64", own_libc=True),
    Kernel("6.1-arm64", BOOKWORM, "arm64", "arm64"),
)}
