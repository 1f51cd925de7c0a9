"""Random edits of JSON text, with the same edits of plain data as the oracle."""

import json
import random
import re

import pytest

from gitless_rewind._hosts.json_text import JsonText

SCALARS = [1, -2.5, None, True, "", "a, b", "// text", "/* text */", '"}]', "é\\"]
COMMENT = re.compile(r"note\d+;")


def random_value(chance, depth):
    kind = chance.choice(["scalar", "list", "object"]) if depth else "scalar"
    if kind == "list":
        return [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    if kind == "object":
        return {key: random_value(chance, depth - 1) for key in chance.sample("abcd", chance.randrange(4))}
    return chance.choice(SCALARS)


def written(value, chance, comments):
    def gap():
        note = f"note{chance.randrange(10**9)};"
        choices = ["", " ", "\n", "\n\t"]
        if comments:
            choices += [f" // {note}\n", f"/* {note} */"]
        return chance.choice(choices)

    if isinstance(value, dict):
        members = [f'{gap()}"{key}": {written(item, chance, comments)}{gap()}' for key, item in value.items()]
        return "{" + ",".join(members) + gap() + "}"
    if isinstance(value, list):
        return "[" + ",".join(gap() + written(item, chance, comments) + gap() for item in value) + gap() + "]"
    return json.dumps(value)


@pytest.mark.parametrize("comments", [False, True])
def test_edits_change_the_value_as_asked_and_keep_comments(comments):
    for seed in range(300):
        chance = random.Random(seed)
        value = {"list": [random_value(chance, 2) for _ in range(chance.randrange(4))], "other": 1}
        document = JsonText(written(value, chance, comments), allows_comments=comments)
        for _ in range(6):
            notes = set(COMMENT.findall(document.text))
            if value["list"] and chance.random() < 0.5:
                place = chance.randrange(len(value["list"]))
                document.remove(("list", place))
                if isinstance(value["list"].pop(place), list | dict):
                    notes.clear()  # the comments inside it go with it
            else:
                item = random_value(chance, 2)
                if chance.random() < 0.5:
                    document.add(("list",), item)
                    value["list"].append(item)
                else:
                    document.add(("new", "inner"), item)
                    value.setdefault("new", {"inner": []})["inner"].append(item)
            assert JsonText(document.text, allows_comments=comments).value == value, seed
            assert notes <= set(COMMENT.findall(document.text)), seed
