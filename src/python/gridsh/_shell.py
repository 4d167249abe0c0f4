"""The shell as Python sees it: variables in brackets, and entries to run."""

import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridsh._process import Listener, Process
from gridsh._results import Error, Report
from gridsh._transcript import Transcript

if TYPE_CHECKING:
    from typing_extensions import Self


def _working_directory() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:  # it has been removed, so the shell stays where it is
        return None


class Shell:
    """A gridsh in a process of its own.

    `device` is "auto", "cpu" or a GPU's number, as for `gridsh --device`. With `echo`, what the
    shell prints goes to sys.stdout as it comes. Either way, it is kept in `output`.
    """

    output: str
    """What the latest `run` printed, on the standard output and the standard error together."""

    reports: list[Report]
    """The reports that the latest `run` made, such as those of `check` and of whole programs."""

    def __init__(self, device: str | int | None = None, *, echo: bool = False) -> None:
        self.output, self.reports, self.echo = "", [], echo
        self._device = device
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._process = Process(self._device)
        self._close = weakref.finalize(self, self._process.end, "the shell is closed")

    @property
    def closed(self) -> bool:
        """Whether the shell has ended, by `close`, `quit` or otherwise."""
        return self._process.ending is not None

    def close(self) -> None:
        """End the shell. If another thread is using it, that work is interrupted first."""
        while not self.closed:
            if self._lock.acquire(timeout=0.1):
                try:
                    self._close()
                finally:
                    self._lock.release()
                return
            self.interrupt()

    def interrupt(self) -> None:
        """Stop what another thread is running. Its call raises an Error of kind "interrupted"."""
        self._process.interrupt()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<gridsh.Shell, closed>" if self.closed else "<gridsh.Shell>"

    def run(self, text: str) -> Any:
        """Run entries as the prompt does, and return the value of the last, or None.

        The first error is raised as a gridsh.Error, and the entries after it are not run.
        """
        if not isinstance(text, str):
            raise TypeError(f"run takes entries as a str, and not {type(text).__name__}")
        transcript = Transcript(echo=self.echo)
        with self._lock:
            try:
                return self._run(text, transcript, is_cell=False)
            finally:
                self.output, self.reports = transcript.whole(), transcript.reports

    def __setitem__(self, name: str, value: object) -> None:
        self._ask_about(name, "set", value=value)

    def __getitem__(self, name: str) -> Any:
        value = self._ask_about(name, "get")
        if value is None:
            raise KeyError(name)
        return value

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self[name] = None

    def __contains__(self, name: str) -> bool:
        return bool(self._ask_about(name, "has"))

    def _ask_about(self, name: str, action: str, **fields: object) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"a variable's name is a str, and not {type(name).__name__}")
        with self._lock:
            return self._ask(Transcript(echo=self.echo), action, name=name, **fields).get("value")

    def _ask(self, listener: Listener, action: str, **fields: object) -> dict[str, Any]:
        request = {"action": action, "folder": _working_directory(), **fields}
        answer = self._process.ask(request, listener)
        if "error" in answer:
            error = answer["error"]
            raise Error(error["message"], error["kind"], error)
        if answer["has_quit"]:
            self._process.end("the shell has quit")
            self._close.detach()
        return answer

    def _run(self, text: str, listener: Listener, *, is_cell: bool) -> Any:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        while True:
            answer = self._ask(listener, "run", text=text, is_cell=is_cell)
            if not answer["restarts"]:
                return answer.get("value")
            self._start()
            taken = answer["lines_taken"]  # blank lines keep the numbers of the rest
            text = "\n" * taken + "\n".join(text.split("\n")[taken:])

    def _run_cell(self, text: str, listener: Listener) -> None:
        """Run a notebook's entries, with pictures, and with no value to bring back."""
        with self._lock:
            self._run(text, listener, is_cell=True)

    def _run_program(
        self, source: str, flags: list[str], arguments: list[str], listener: Listener
    ) -> None:
        """Build and run a notebook's whole program."""
        with self._lock:
            self._ask(
                listener, "program", source=source, flags=flags, arguments=arguments, is_cell=True
            )
