"""The step of building a wheel that makes the program and puts it inside the package."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# pip keeps what it downloads, so these serve again when it installs the wheel's dependencies.
CUDA_HEADERS = "cuda-toolkit[cudart,nvrtc]>=13,<14"

NOTICES_HEADING = """\
gridsh is free software under the GNU General Public License, version 3 or later: see LICENSE.
Its program has the libraries below linked into it. Where one is named with a package of Debian or
Ubuntu, `apt-get source PACKAGE=VERSION` gets its source on that system.
"""


def output_of(*words: str | Path) -> str:
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.check_output(words, env=environment, text=True, stderr=subprocess.DEVNULL)


def platform_tag(program: Path) -> str:
    """The oldest glibc that has every symbol which the program uses."""
    needs = re.findall(r"GLIBC_2\.(\d+)", output_of("readelf", "--version-info", program))
    return f"manylinux_2_{max(map(int, needs))}_{platform.machine()}"


def notice_of(archive: Path) -> str:
    """The copyright and licence of a static library, as the system's package gives them."""
    try:
        owner = output_of("dpkg-query", "--search", archive).partition(": ")[0]
        form = "--showformat=${source:Package}=${source:Version}"
        source = output_of("dpkg-query", "--show", form, owner)
        terms = Path("/usr/share/doc", owner.partition(":")[0], "copyright").read_text("utf-8")
    except (OSError, subprocess.CalledProcessError):
        return f"==== {archive.name}\n\nAdd this library's notice before you pass the wheel on.\n"
    return f"==== {archive.name}, from {source}\n\n{terms}"


def notices(linked_files: str) -> str:
    paths = {Path(line).resolve() for line in linked_files.splitlines() if line.endswith(".a")}
    return "\n".join([NOTICES_HEADING, *map(notice_of, sorted(paths))])


class ProgramHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if self.has_toolkit() else [CUDA_HEADERS]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, os.environ.get("BUILD", "build"), "wheel")
        self.make_program()
        notices_file = folder / "NOTICES"
        notices_file.write_text(notices((folder / "linked-files").read_text("utf-8")), "utf-8")
        build_data["force_include"][str(folder / "gridsh")] = "gridsh/bin/gridsh"
        build_data["force_include"][str(notices_file)] = "gridsh/share/doc/gridsh/NOTICES"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(folder / 'gridsh')}"

    def has_toolkit(self) -> bool:
        if sys.platform != "linux":
            sys.exit("gridsh runs only on Linux. On Windows, install it inside WSL.")
        finder = subprocess.run(["scripts/cuda", "find"], cwd=self.root, stdout=subprocess.DEVNULL)
        return finder.returncode == 0

    def make_program(self) -> None:
        make = shlex.split(os.environ.get("MAKE", "make"))
        programs = [make[0]]
        # The headers of any CUDA will do, whatever card this machine has.
        settings = ["STATIC=1", "CUDA_MAJOR="]
        if not self.has_toolkit():
            folders = (Path(entry, "nvidia/cu13") for entry in sys.path)
            settings += [f"CUDA_HOME={each}" for each in folders if each.is_dir()][:1]
            programs.append("g++")  # for the nvcc that pip is about to install
        if missing := [name for name in programs if not shutil.which(name)]:
            self.run("scripts/install-packages", *missing)
        self.run(*make, "--no-print-directory", *settings, "for-wheel")

    def run(self, *words: str) -> None:
        """A failure has explained itself, and a traceback would push that out of sight."""
        if subprocess.run(words, cwd=self.root).returncode != 0:
            sys.exit("gridsh could not be built, for the reason above.")
