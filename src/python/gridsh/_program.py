"""Where the gridsh program is, and what it has to be told about this Python's packages."""

import glob
import os
import sys


def command() -> list[str]:
    """The words that start gridsh."""
    packaged = os.path.join(os.path.dirname(__file__), "bin", "gridsh")
    return [os.environ.get("GRIDSH_PROGRAM") or packaged]


def environment() -> dict[str, str]:
    """The environment to start it in."""
    return os.environ | {"GRIDSH_CUDA_PACKAGES": _cuda_packages()}


def _cuda_packages() -> str:
    """The folder of NVIDIA's packages, or "" if there are none.

    The packages of CUDA 12 and 13 have different names, so pip leaves the old ones when it changes
    cuda-toolkit from one to the other. That package's version tells which are meant.
    """
    for entry in map(os.path.abspath, sys.path):
        for major, folder in ((13, "nvidia/cu13"), (12, "nvidia")):
            if glob.glob(f"cuda_toolkit-{major}.*.dist-info", root_dir=entry):
                return os.path.join(entry, folder)
    return ""
