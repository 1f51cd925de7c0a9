"""Editing JSON as text, so that the user's layout and comments stay."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .._message import Message

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\]]|[^\s{{}}\[\],:]+")


@dataclass
class Node:
    """Where a value is in the text."""

    start: int
    """For a member of an object, where its key begins."""
    opening: int
    """Where the value itself begins."""
    end: int
    children: dict[str | int, Node] = field(default_factory=dict)


class JsonText:
    """Raises ValueError for text that is not one JSON object."""

    def __init__(self, text: str, *, allows_comments: bool) -> None:
        self._allows_comments = allows_comments
        if not self._without_comments(text).strip():
            text = f"{text.strip()}\n{{}}\n".lstrip()
        self._load(text)

    def add(self, path: tuple[str, ...], item: object) -> None:
        """Append to the list at a path of keys, making what is missing on the way."""
        parent = self._root
        missing = list(path)
        while missing and missing[0] in parent.children:
            parent = parent.children[missing.pop(0)]
        if not missing:
            self._append(parent, "", item)
            return
        value: object = [item]
        for key in reversed(missing[1:]):
            value = {key: value}
        self._append(parent, f"{json.dumps(missing[0])}: ", value)

    def replace(self, path: tuple[str | int, ...], value: object) -> None:
        """Put another value in the place of the one at a path."""
        node = self._root
        for key in path:
            node = node.children[key]
        new = json.dumps(value, indent=self._indent_unit(), ensure_ascii=False)
        new = new.replace("\n", f"\n{self._indent_of(node)}")
        self._load(self.text[: node.opening] + new + self.text[node.end :])

    def remove(self, path: tuple[str | int, ...]) -> None:
        """Take out a member or an item, with its comma and the space before it."""
        parent = self._root
        for key in path[:-1]:
            parent = parent.children[key]
        node = parent.children[path[-1]]
        text = self.text
        start = len(text[: node.start].rstrip())
        if self._is_blanked(start - 1) and "\n" not in text[node.end : parent.end]:
            start = node.start  # a `//` comment before it still needs its line's end
        before = self._plain[:start].rstrip()
        comma_after = re.match(r"\s*,", self._plain[node.end :])
        if comma_after:
            comma = node.end + comma_after.end() - 1
            line_end = "\n" if self._is_blanked(start - 1) else ""
            text = text[:start] + text[node.end : comma] + line_end + text[comma + 1 :]
        elif before.endswith(","):
            comma = len(before) - 1
            text = text[:comma] + text[comma + 1 : start] + text[node.end :]
        else:  # the only child
            inside = text[parent.opening + 1 : start] + text[node.end : parent.end - 1]
            if not inside.strip():
                inside = ""
            text = text[: parent.opening + 1] + inside + text[parent.end - 1 :]
        self._load(text)

    def _append(self, parent: Node, key_text: str, value: object) -> None:
        """On lines of its own, indented as the rest of the file is, and after any closing comments."""
        unit = self._indent_unit()
        parent_indent = self._indent_of(parent)
        new = "\n" + key_text + json.dumps(value, indent=unit, ensure_ascii=False)
        new = new.replace("\n", f"\n{parent_indent}{unit}")

        last_end = max((child.end for child in parent.children.values()), default=parent.opening + 1)
        closing = parent.end - 1
        gap = self.text[last_end:closing]
        comments = gap.rstrip()
        space = gap[len(comments) :]
        if not parent.children and not space:
            space = f"\n{parent_indent}"
        comma = "," if parent.children else ""
        self._load(self.text[:last_end] + comma + comments + new + space + self.text[closing:])

    def _indent_unit(self) -> str:
        first_indent = re.search(r"\n([ \t]+)\S", self._plain)
        return first_indent[1] if first_indent else "  "

    def _indent_of(self, node: Node) -> str:
        line_start = self._plain.rfind("\n", 0, node.opening) + 1
        line = self._plain[line_start : node.opening]
        return line.removesuffix(line.lstrip(" \t"))

    def _is_blanked(self, place: int) -> bool:
        """Whether a comment or a space is there."""
        return self._plain[place] == " "

    def _without_comments(self, text: str) -> str:
        """With spaces in place of comments, so that every position stays the same."""
        if not self._allows_comments:
            return text
        return _COMMENT.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)

    def _load(self, text: str) -> None:
        self.text = text
        self._plain = self._without_comments(text)
        try:
            self.value: dict[str, Any] = json.loads(self._plain)
        except json.JSONDecodeError as error:
            has_comment = not self._allows_comments and text[error.pos :].startswith(("//", "/*"))
            cause = "this host allows no comments" if has_comment else error.msg
            raise ValueError(
                Message(
                    "invalid-json",
                    "it is not valid JSON at line {line} ({cause})",
                    line=error.lineno,
                    cause=cause,
                )
            ) from None
        if not isinstance(self.value, dict):
            raise ValueError(Message("not-json-object", "it is not a JSON object"))
        tokens = _TOKEN.finditer(self._plain)
        self._root = _parse(next(tokens), tokens)


def _parse(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    node = Node(first.start(), first.start(), first.end())
    if first[0] not in ("{", "["):
        return node
    for token in tokens:
        if token[0] in ("}", "]"):
            node.end = token.end()
            break
        if first[0] == "{":
            key = json.loads(token[0])
            if key in node.children:
                raise ValueError(Message("duplicate-json-key", "it has the key {key} twice", key=token[0]))
            child = _parse(next(tokens), tokens)
            child.start = token.start()
        else:
            key = len(node.children)
            child = _parse(token, tokens)
        node.children[key] = child
    return node
