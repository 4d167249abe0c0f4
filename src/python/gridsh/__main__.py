"""The `gridsh` command, and `python -m gridsh`: this process becomes the program."""

import os
import signal
import sys

from gridsh import _program


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    words = _program.command() + sys.argv[1:]
    try:
        os.execvpe(words[0], words, _program.environment())
    except OSError as error:
        cure = "Install gridsh again, or set GRIDSH_PROGRAM to the program."
        print(f"gridsh: cannot start {words[0]}: {error.strerror}. {cure}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main()
