"""What the shell gives back, besides plain data: reports and errors."""

from collections.abc import Mapping
from typing import Any


class Report(dict[str, Any]):
    """One of gridsh's results: a dict of its fields, which prints as it does at the prompt."""

    def __init__(self, fields: Mapping[str, Any], text: str) -> None:
        super().__init__(fields)
        self.text = text

    def __repr__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(self.text)


class Error(Exception):
    """A failure in the shell. Its `fields`, such as a finding's `line`, are attributes too."""

    def __init__(
        self, message: str, kind: str = "lua", fields: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.fields = {**(fields or {}), "kind": kind, "message": message}

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["fields"][name]
        except KeyError:
            raise AttributeError(f"this gridsh.Error has no field {name!r}") from None


Error.__module__ = Report.__module__ = "gridsh"
