"""The `gridsh` command: finds the program and NVIDIA's packages, and becomes the program.

It lies outside the package, since importing that would load NumPy at every start.
"""

import glob
import os
import shutil
import signal
import sys


def command() -> list[str]:
    """The words that start gridsh."""
    packaged = os.path.join(os.path.dirname(__file__), "gridsh", "bin", "gridsh")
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


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    words = command() + sys.argv[1:]
    found = shutil.which(words[0])
    if found and os.path.realpath(found) == os.path.realpath(sys.argv[0]):
        sys.exit("gridsh: GRIDSH_PROGRAM names this command itself, and not the program; unset it")
    try:
        os.execvpe(words[0], words, environment())
    except OSError as error:
        cure = "Install gridsh again, or set GRIDSH_PROGRAM to the program."
        print(f"gridsh: cannot start {words[0]}: {error.strerror}. {cure}", file=sys.stderr)
        sys.exit(127)
