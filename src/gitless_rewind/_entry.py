"""Where the `rewind` command starts."""

import sys


def main() -> None:
    from ._cli.main import run_in_terminal

    sys.exit(run_in_terminal(sys.argv[1:]))
