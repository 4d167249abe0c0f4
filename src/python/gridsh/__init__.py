"""gridsh, a shell for CUDA kernels, from Python and from notebooks."""

from typing import Any

from gridsh._results import Error, Report
from gridsh._shell import Shell

__all__ = ["Error", "Report", "Shell", "load_ipython_extension"]


def load_ipython_extension(ipython: Any) -> None:
    """Add the magics %%gridsh and %%cuda. IPython calls this for `%load_ext gridsh`."""
    from gridsh._notebook import register

    register(ipython)
