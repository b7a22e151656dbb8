"""Has make build the Python extension. pyproject.toml describes the rest of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup  # type: ignore[import]
from setuptools.command.build_ext import build_ext  # type: ignore[import]


class Make(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        made = f"{self.build_temp}/python/ktoll/_core.abi3.so"
        subprocess.run(["make", f"-j{os.cpu_count()}", f"BUILD={self.build_temp}",
                        f"PYTHON={sys.executable}", made], check=True)
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(made, target)


setup(version=re.findall(r'KTOLL_VERSION "(.*)"', Path("include/ktoll/ktoll.h").read_text())[0],
      ext_modules=[Extension("ktoll._core", [], py_limited_api=True)],
      cmdclass={"build_ext": Make}, options={"bdist_wheel": {"py_limited_api": "cp311"}})
