"""Starts the `clatch` command, which the package carries."""

import sys

from clatch._system import become_command


def main() -> None:
    become_command(sys.argv[1:])


if __name__ == "__main__":
    main()
