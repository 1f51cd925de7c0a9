"""Editing JSON as text, so that the user's layout and comments stay."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\]]|[^\s{{}}\[\],:]+")


@dataclass
class Node:
    start: int
    """For a member of an object, where its key begins."""
    opening: int
    end: int
    children: dict[str | int, Node] = field(default_factory=dict)


class JsonText:
    """Raises ValueError for text that is not one JSON object."""

    def __init__(self, text: str, *, allows_comments: bool) -> None:
        self._allows_comments = allows_comments
        self._load(text if self._bare(text).strip() else f"{text.strip()}\n{{}}\n".lstrip())

    def add(self, path: tuple[str, ...], item: object) -> None:
        """Append to the list at a path of keys, making what is missing on the way."""
        parent, rest = self._root, list(path)
        while rest and rest[0] in parent.children:
            parent = parent.children[rest.pop(0)]
        value = [item] if rest else item
        for key in reversed(rest[1:]):
            value = {key: value}
        unit = found[1] if (found := re.search(r"\n([ \t]+)\S", self._plain)) else "  "
        outer = re.findall(r"[ \t]*", self._plain[self._plain.rfind("\n", 0, parent.opening) + 1 :])[0]
        new = (f"{json.dumps(rest[0])}: " if rest else "") + json.dumps(
            value, indent=unit, ensure_ascii=False
        )
        new = f"\n{new}".replace("\n", f"\n{outer}{unit}")
        last = max((child.end for child in parent.children.values()), default=parent.opening + 1)
        gap = self.text[last : parent.end - 1]
        comments, blank = gap.rstrip(), gap[len(gap.rstrip()) :]
        comma, blank = "," * bool(parent.children), blank if parent.children or blank else f"\n{outer}"
        self._load(self.text[:last] + comma + comments + new + blank + self.text[parent.end - 1 :])

    def remove(self, path: tuple[str | int, ...]) -> None:
        parent = self._root
        for key in path[:-1]:
            parent = parent.children[key]
        node, text = parent.children[path[-1]], self.text
        start = len(text[: node.start].rstrip())
        if self._plain[start - 1] == " " and "\n" not in text[node.end : parent.end]:
            start = node.start  # a `//` comment before it still needs its line's end
        before, after = self._plain[:start].rstrip(), re.match(r"\s*,", self._plain[node.end :])
        if after:
            comma = node.end + after.end() - 1
            text = (
                text[:start]
                + text[node.end : comma]
                + ("\n" if self._plain[start - 1] == " " else "")
                + text[comma + 1 :]
            )
        elif before.endswith(","):
            text = text[: len(before) - 1] + text[len(before) : start] + text[node.end :]
        else:
            inside = text[parent.opening + 1 : start] + text[node.end : parent.end - 1]
            text = text[: parent.opening + 1] + (inside if inside.strip() else "") + text[parent.end - 1 :]
        self._load(text)

    def _bare(self, text: str) -> str:
        """With blanks in place of comments."""
        return (
            _COMMENT.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
            if self._allows_comments
            else text
        )

    def _load(self, text: str) -> None:
        self.text, self._plain = text, self._bare(text)
        try:
            self.value: dict[str, Any] = json.loads(self._plain)
        except json.JSONDecodeError as error:
            has_comment = not self._allows_comments and text[error.pos :].startswith(("//", "/*"))
            cause = "this host allows no comments" if has_comment else error.msg
            raise ValueError(f"it is not valid JSON at line {error.lineno} ({cause})") from None
        if not isinstance(self.value, dict):
            raise ValueError("it is not a JSON object")
        tokens = _TOKEN.finditer(self._plain)
        self._root = _parse(next(tokens), tokens)


def _parse(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    node = Node(first.start(), first.start(), first.end())
    if first[0] in "{[":
        while (token := next(tokens))[0] not in "}]":
            key = json.loads(token[0]) if first[0] == "{" else len(node.children)
            if key in node.children:
                raise ValueError(f"it has the key {token[0]} twice")
            node.children[key] = _parse(next(tokens) if first[0] == "{" else token, tokens)
            node.children[key].start = token.start()
        node.end = token.end()
    return node
