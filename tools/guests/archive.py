"""Fetches Debian's packages of any suite and architecture, and unpacks them without installing."""

import os
import re
import subprocess
import sys
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def run(*argv: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def mirror() -> str:
    if "DEBIAN_MIRROR" in os.environ:
        return os.environ["DEBIAN_MIRROR"].rstrip("/")
    known = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not known:
        sys.exit("apt knows no Debian mirror: run apt-get update, or set DEBIAN_MIRROR")
    return known[0].rstrip("/")


class Archive:
    """One suite, with apt state of its own."""

    def __init__(self, cache: Path, suites: list[str], arch: str) -> None:
        self.folder = cache / f"apt-{suites[0]}-{arch}"
        (self.folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (self.folder / "status").touch()
        (self.folder / "sources.list").write_text("".join(
            f"deb [signed-by={KEYRING}] {mirror()}{'-security' * suite.endswith('-security')} "
            f"{suite} main\n" for suite in suites))
        self.options = [f"-o{option}" for option in (
            f"Dir::Etc::SourceList={self.folder}/sources.list", "Dir::Etc::SourceParts=/dev/null",
            f"Dir::State::Lists={self.folder}/lists", f"Dir::State::status={self.folder}/status",
            f"Dir::Cache={self.folder}", f"APT::Architecture={arch}", f"APT::Architectures={arch}",
            "Acquire::Languages=none", "Acquire::Retries=3", "APT::Sandbox::User=root")]
        if suites[0].endswith("-backports"):
            self.options.append(f"-oAPT::Default-Release={suites[0]}")
        run("apt-get", *self.options, "update")

    def needs(self, package: str, pattern: str) -> list[str]:
        """The packages of that pattern that `package` depends on, directly or through them."""
        depends = run("apt-cache", *self.options, "depends", "--important", package)
        direct = re.findall(rf"Depends: ({pattern})$", depends, re.MULTILINE)
        return sorted({*direct, *(name for one in direct for name in self.needs(one, pattern))})

    def unpack(self, packages: list[str], into: Path, *patterns: str) -> None:
        """With patterns, takes the first file of each, and stops reading there."""
        into.mkdir(parents=True, exist_ok=True)
        run("apt-get", *self.options, "download", *packages, cwd=into)
        for deb in into.glob("*.deb"):
            if patterns:
                script = 'dpkg-deb --fsys-tarfile "$0" | tar -x --wildcards --occurrence "$@"'
                run("sh", "-c", script, deb, *patterns, cwd=into)
            else:
                run("dpkg-deb", "-x", deb, into)
            deb.unlink()
