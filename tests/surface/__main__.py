"""Prints the whole surface as JSON."""

import json
import sys
import tempfile
from pathlib import Path

from . import answers, commands, library

PARTS = {"library": library.describe, "commands": commands.describe, "answers": answers.describe}


def main():
    surface = {}
    for name, describe in PARTS.items():
        with tempfile.TemporaryDirectory() as folder:
            surface[name] = describe(Path(folder).resolve())
    if missed := answers.never_asked(surface["commands"], surface["answers"]):
        sys.exit(f"First add these commands to surface/answers.py: {', '.join(missed)}")
    print(json.dumps(surface, indent=1, sort_keys=True))


main()
