"""How to start the program, which the client does as the `gridsh` command does."""

from _gridsh_launcher import command, environment

__all__ = ["command", "environment"]
