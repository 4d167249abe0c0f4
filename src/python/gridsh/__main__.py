"""`python -m gridsh`, which is the same as the `gridsh` command."""

from _gridsh_launcher import main

if __name__ == "__main__":
    main()
