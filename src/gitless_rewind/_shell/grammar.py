"""Parsing bash with tree-sitter, and mending the shape of its trees."""

import re
import time
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_CHAINS = ("list", "pipeline", "redirected_statement")
_LANGUAGE = Language(tree_sitter_bash.language())
_PARSE_SECONDS = 0.7
_CHUNK_BYTES = 1024
_MOST_PIPES = 500


class Stage(NamedTuple):
    """One command of a pipeline."""

    node: Node | None  # None for a redirection that stands alone
    redirects: list[Node]


class Pipeline(NamedTuple):
    operator: str  # the && or || before it; empty for the first
    stages: list[Stage]


def parse(text: str) -> Node:
    """The tree's offsets count characters. If time runs out, it covers only the start of the text."""
    # The grammar's C scanner is safe only for ASCII.
    masked = re.sub(r"[^\t\n -~]", "x", text)
    # Its recovery from an error in a pipeline takes quadratic time, and cannot be interrupted.
    *head, tail = re.split(r"(?<![|>])\|(?![|&])", masked, maxsplit=_MOST_PIPES)
    masked = "|".join([*head, re.sub(r"(?<![|>])\|(?![|&])", ";", tail)])
    source = masked.replace("|&", "| ").replace("<>", ">>").encode() + b"\n"
    deadline = time.monotonic() + _PARSE_SECONDS

    def read(offset: int, _: object) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if time.monotonic() < deadline else b""

    return Parser(_LANGUAGE).parse(read).root_node


def pipelines(statement: Node) -> list[Pipeline]:
    """Regroups a statement as bash does. In `a && b > f | c`, the grammar gives `> f` to `a && b`."""
    found = [Pipeline("", [])]
    has_command = False
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        stages = found[-1].stages
        if node.type in _CHAINS:
            waiting += reversed(node.children)
        elif node.type in ("&&", "||"):
            found.append(Pipeline(node.type, []))
            has_command = False
        elif node.type == "|":
            has_command = False
        elif node.type in REDIRECTS:
            if not has_command:
                stages.append(Stage(None, []))
                has_command = True
            stages[-1].redirects.append(node)
            waiting += reversed(_after_heredoc(node))
        elif node.is_named and node.type != "comment":
            stages.append(Stage(node, []))
            has_command = True
    return found


def _after_heredoc(redirect: Node) -> list[Node]:
    """The grammar puts the rest of the line inside a here-document's redirection."""
    if redirect.type != "heredoc_redirect":
        return []
    arguments = redirect.children_by_field_name("argument")
    return [
        child
        for child in redirect.children
        if not child.type.startswith(("heredoc_", "file_descriptor")) and child not in arguments
    ]


def join_adjacent(nodes: list[Node], text: str) -> list[list[Node]]:
    """Nodes with no space between them are one word."""
    words: list[list[Node]] = []
    for node in nodes:
        if words and text[words[-1][-1].end_byte : node.start_byte] in ("", "\\\n"):
            words[-1].append(node)
        else:
            words.append([node])
    return words


def substitutions_in(nodes: list[Node]) -> list[Node]:
    """The outermost `$(...)`, `<(...)` and `$((...))`."""
    found = []
    waiting = nodes[::-1]
    while waiting:
        node = waiting.pop()
        if node.type in ("command_substitution", "process_substitution", "arithmetic_expansion"):
            found.append(node)
        else:
            waiting += reversed(node.children)
    return found
