"""Random stories of three sessions and a user, held to the laws of docs/sessions.md. The model is in model/.

`MODEL_SEEDS=0-4999 pytest tests/test_model.py` plays those seeds, both ends included. A failure prints its story,
cut down to the moves that matter.
"""

import os
from collections import Counter

import pytest
from model import stories

QUICK_SEEDS, FULL_SEEDS = range(4), range(4, 160)
RARE_SEEDS = (2351, 2625, 2844, 2864, 3333, 3362, 3412, 3720, 4866, 5016, 5097, 5278)
"""Stories with a turn of events that the others lack, such as a restore on top of a stash or of another restore."""
MIX = {
    *("edit by A", "edit by B", "edit by C", "edit by user", "parallel tools", "stash", "pop", "snapshot"),
    *("late event", "lost event", "missed event", "clock set back", "named conflict", "uncertain conflict"),
    *("undo", "restore", "revert", "redo", "restore and redo", "scope session", "scope workspace"),
    *("force", "paths", "fork"),
}


def chosen_seeds():
    if not (chosen := os.environ.get("MODEL_SEEDS")):
        return QUICK_SEEDS
    first, _, last = chosen.partition("-")
    return range(int(first), int(last or first) + 1)


def play(folder, seed):
    stage, failure = stories.play(folder, seed)
    if failure:
        pytest.fail(stories.shortest_failure(folder, seed), pytrace=False)
    return stage.counts


@pytest.mark.parametrize("number", chosen_seeds())
def test_the_laws_hold(tmp_path, number):
    play(tmp_path, number)


@pytest.mark.full
@pytest.mark.parametrize("number", RARE_SEEDS)
def test_the_laws_hold_in_rare_stories(tmp_path, number):
    play(tmp_path, number)


@pytest.mark.full
def test_the_laws_hold_in_more_stories_which_have_the_whole_mix(tmp_path):
    counts = sum((play(tmp_path, seed) for seed in FULL_SEEDS), Counter())
    assert {move for move in MIX if counts[move] < 10} == set()
