"""What a request printed and reported, kept within bounds."""

from collections import deque

from gridsh._process import Listener
from gridsh._results import Report

_MOST_KEPT_CHARACTERS = 1 << 24


class Transcript(Listener):
    """Keeps the reports, and the start and the end of the output."""

    def __init__(self, *, echo: bool = False, most: int = _MOST_KEPT_CHARACTERS) -> None:
        self.reports: list[Report] = []
        self._echo = echo
        self._half = most // 2
        self._start: list[str] = []
        self._end: deque[str] = deque()
        self._room, self._end_length, self._left_out = self._half, 0, 0

    def text(self, text: str) -> None:
        if self._echo:
            print(text, end="", flush=True)
        self.keep(text)

    def keep(self, text: str) -> str:
        """Return the part of the text that belongs to the start."""
        early, late = text[: self._room], text[self._room :]
        if early:
            self._start.append(early)
            self._room -= len(early)
        if late:
            self._end.append(late)
            self._end_length += len(late)
            while self._end_length - len(self._end[0]) >= self._half:
                dropped = len(self._end.popleft())
                self._end_length -= dropped
                self._left_out += dropped
        return early

    def report(self, report: Report) -> None:
        self.reports.append(report)

    def end(self) -> str:
        """Give what followed the start, with a note in place of what was left out."""
        note = f"\n[{self._left_out:,} characters are left out]\n" if self._left_out else ""
        return note + "".join(self._end)

    def whole(self) -> str:
        return "".join(self._start) + self.end()
