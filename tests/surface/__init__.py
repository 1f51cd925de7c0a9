"""The public surface of the installed package, as plain facts that can be saved and compared.

Each part maps a subject (a function, a command, a request) to a sorted list of facts about it.
To record a release, run this in `tests`, with a Python that has that release installed:

    python -m surface > ../fixtures/surface-COMMIT.json

Only public entry points and the standard library are used, so that it works with any release.
"""

# Most facts offer something to a caller, and may never go. These demand something, and may never come.
DEMAND = "requires "


def breaks(released, current):
    """What a program written for the `released` part would trip over in the `current` one."""
    found = []
    for subject, facts in released.items():
        if subject not in current:
            found.append(f"{subject} is gone")
            continue
        for fact in facts:
            if fact not in current[subject] and not fact.startswith(DEMAND):
                found.append(f"{subject} no longer {fact}")
        for fact in current[subject]:
            if fact not in facts and fact.startswith(DEMAND):
                found.append(f"{subject} now {fact}")
    return found
