"""Facts about commands, arguments and flags, read from `--help`."""

import os
import re

from . import DEMAND
from .scratch import Scratch

# No help lists it, but installed dsh bundles call it.
HIDDEN_COMMANDS = ["bridge"]


def describe(folder):
    scratch = Scratch(folder)
    subjects = {}
    waiting = [[], *([name] for name in HIDDEN_COMMANDS)]
    while waiting:
        words = waiting.pop()
        done = scratch.rewind(*words, "--help")
        if done.returncode == 0:
            subjects[" ".join(["rewind", *words])] = help_facts(done.stdout)
            waiting += [[*words, row.split()[0]] for row in command_rows(done.stdout)]
    return subjects


def command_rows(text):
    text = text.replace(os.linesep, "\n")
    headings = re.findall(r"^(\w.*):$", text, re.MULTILINE)
    return [row for heading in headings if heading != "Options" for row in rows(text, heading)]


def help_facts(text):
    usage = text.partition("\n\n")[0].partition("[OPTIONS]")[2]
    facts = argument_facts(re.sub(r"-\n\s+", "-", usage))  # a long line may be wrapped at a hyphen
    for row in rows(text, "Options"):
        facts += option_facts(row)
    return sorted(facts)


def rows(text, heading):
    """The entries under a heading, each with the lines that continue it."""
    section = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    return [row.strip() for row in re.split(r"\n(?=  \S)", section) if row]


def argument_facts(usage):
    """An argument's name is only a label, so it goes by its position."""
    facts = []
    depth = 0
    words = [word for word in usage.replace("[-- ", "[").split() if word != "--"]
    for position, word in enumerate(words, 1):
        facts.append(f"takes argument {position}")
        if depth == 0 and not word.startswith("["):
            facts.append(f"{DEMAND}argument {position}")
        if "..." in word:
            facts.append(f"takes any number of arguments from {position} on")
        facts += [f"takes {choice} as argument {position}" for choice in choices(word)]
        depth += word.count("[") - word.count("]")
    return facts


def option_facts(row):
    head = re.split(r"\s\s+|\n", row)[0]
    flags = [word.rstrip(",") for word in head.split() if word.startswith("-")]
    value = " ".join(word for word in head.split() if not word.startswith("-") and word != "/")
    facts = []
    for flag in flags:
        facts.append(f"takes {flag} with a value" if value else f"takes {flag} alone")
        facts += [f"takes {flag} {choice}" for choice in choices(value)]
    facts += [f"takes {flag} for {flags[-1]}" for flag in flags[:-1]]
    if re.search(r"required\]$", row):
        facts.append(DEMAND + flags[-1])
    return facts


def choices(word):
    return word.strip("[]{}.").split("|") if "|" in word else []
