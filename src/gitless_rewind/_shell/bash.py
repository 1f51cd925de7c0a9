"""Walking a bash script. Each step takes one state of the shell and gives those that may follow it.

No condition is evaluated, so every branch counts. Only `cd` and `mkdir` are known to succeed or fail.
"""

from collections.abc import Callable

from tree_sitter import Node

from .._debug import suppress
from . import grammar, words
from .builtins import BUILTINS
from .findings import UNKNOWN, Findings, Scope
from .launchers import run, with_arguments

_MOST_SCOPES = 16
_DEEPEST_CALL = 4
_WRITING = (">", ">>", ">|", "&>", "&>>", ">&")


def read_bash(text: str, scope: Scope, findings: Findings) -> list[Scope]:
    findings.check_time()
    if scope.variables.get("SHELL", "").endswith("zsh"):
        scope = scope._replace(options=scope.options | {"globstar"})
    return _Script(text, findings).sequence(grammar.parse(text).children, [scope])


def _merge(scopes: list[Scope]) -> list[Scope]:
    merged: list[Scope] = []
    for scope in scopes:
        if scope not in merged and len(merged) < _MOST_SCOPES:
            merged.append(scope)
    return merged


def _outcome(scopes: list[Scope], succeeded: bool) -> list[Scope]:
    """Those in which the last command may have ended that way."""
    return [scope._replace(succeeded=succeeded) for scope in scopes if scope.succeeded in (None, succeeded)]


def _printed(scopes: list[Scope]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line for scope in scopes for line in scope.piped))


class _Script:
    def __init__(self, text: str, findings: Findings) -> None:
        self._text = text
        self._findings = findings
        self._functions: dict[str, list[Node]] = {}
        self._calls = 0
        self._visitors: dict[str, Callable[[Node, Scope], list[Scope]]] = {
            "case_item": self._optional,
            "c_style_for_statement": self._counted_loop,
            "for_statement": self._for,
            "function_definition": self._define,
            "if_statement": self._if,
            "negated_command": self._negated,
            "subshell": self._subshell,
            "command_substitution": self._subshell,
            "process_substitution": self._subshell,
            "unset_command": self._unset,
            "variable_assignment": self._assign,
            "while_statement": self._while,
        }

    def sequence(self, nodes: list[Node], scopes: list[Scope]) -> list[Scope]:
        for index, node in enumerate(nodes):
            if not node.is_named or node.type == "comment":
                continue
            in_background = index + 1 < len(nodes) and nodes[index + 1].type == "&"
            with suppress(RecursionError):  # give up on this statement, and go on with the next
                after = self._statement(node, scopes)
                if not in_background:
                    scopes = after
        return scopes

    def _statement(self, node: Node, scopes: list[Scope]) -> list[Scope]:
        for operator, stages in grammar.pipelines(node):
            skipping = []
            if operator:
                skipping = _outcome(scopes, operator == "||")
                scopes = _outcome(scopes, operator == "&&")
            starting = _merge([scope._replace(succeeded=None) for scope in scopes])
            scopes = _merge(
                [after for scope in starting for after in self._pipeline(stages, scope)] + skipping
            )
        return scopes

    def _pipeline(self, stages: list[grammar.Stage], scope: Scope) -> list[Scope]:
        if len(stages) == 1:
            return self._stage(stages[0], scope)
        for stage in stages:  # each runs in a subshell
            scope = scope._replace(piped=_printed(self._stage(stage, scope)))
        return [scope]

    def _stage(self, stage: grammar.Stage, scope: Scope) -> list[Scope]:
        self._findings.check_time()
        node = stage.node
        redirects = stage.redirects
        if node and node.type in ("command", "function_definition"):
            redirects = [child for child in node.children if child.type in grammar.REDIRECTS] + redirects
        later_words: list[str] = []
        for redirect in redirects:
            scope = self._redirect(redirect, scope, later_words)
        if node is None:
            return [scope]
        if node.type == "command":
            return self._command(node, later_words, scope)
        if node.type in self._visitors:
            return self._visitors[node.type](node, scope)
        return self.sequence(node.children, [scope])

    def _redirect(self, node: Node, scope: Scope, later_words: list[str]) -> Scope:
        """The grammar takes the `b` of `rm 2>log b` for a second target. It goes to `later_words`."""
        if node.type == "herestring_redirect":
            return scope._replace(piped=tuple(self._expand(node.named_children, scope)))
        if node.type == "heredoc_redirect":
            later_words += self._expand(node.children_by_field_name("argument"), scope)
            body = [child for child in node.children if child.type == "heredoc_body"]
            self._substitutions(body, scope)
            return scope._replace(piped=tuple(self._source(child) for child in body))
        targets = node.children_by_field_name("destination")
        operator = next((child.type for child in node.children if not child.is_named), "")
        if operator == "<" and targets and targets[0].type == "process_substitution":
            return scope._replace(piped=_printed(self._subshell(targets[0], scope)))
        expanded = self._expand(targets, scope)
        if operator in _WRITING and expanded and not (operator == ">&" and expanded[0].isdecimal()):
            self._findings.overwrite(scope, expanded[0])
        later_words += expanded if operator.endswith("-") else expanded[1:]
        return scope

    def _command(self, node: Node, later_words: list[str], scope: Scope) -> list[Scope]:
        parts = [child for child in node.children if child.type not in grammar.REDIRECTS]
        inner = scope
        while parts and parts[0].type == "variable_assignment":
            inner = self._assign(parts.pop(0), inner)[0]
        if parts and parts[-1].type == "subshell":  # as in `time (...)`
            return self._subshell(parts[-1], scope)
        command = self._expand(parts, scope) + later_words
        if command[:1] in (["builtin"], ["command"], ["time"]) and command[1:2] == ["cd"]:
            command = command[1:]
        name = command[0] if command else ""
        if name in self._functions and self._calls < _DEEPEST_CALL:
            return self._call(name, command[1:], inner)
        if name in BUILTINS:
            return BUILTINS[name](command[1:], scope, self._findings)
        return [scope._replace(piped=run(command, inner, self._findings))]

    def _define(self, node: Node, scope: Scope) -> list[Scope]:
        for name in node.children_by_field_name("name"):
            self._functions[self._source(name)] = node.children_by_field_name("body")
        return [scope]

    def _call(self, name: str, arguments: list[str], scope: Scope) -> list[Scope]:
        self._calls += 1
        try:
            return self.sequence(self._functions[name], [with_arguments(scope, arguments)])
        finally:
            self._calls -= 1

    def _assign(self, node: Node, scope: Scope) -> list[Scope]:
        name, _, text = self._source(node).partition("=")
        values = node.children_by_field_name("value")
        if values and values[0].type == "array":
            items = [child for child in values[0].named_children if child.type != "comment"]
            value = words.as_array(self._expand(items, scope))
            value = words.as_array(["", value]) if name.endswith("+") else value
        else:
            value = words.expand_value(text, self._substitutions(values, scope), scope, self._findings)
        if name.endswith("+"):
            name = name.removesuffix("+")
            value = scope.variables.get(name, "") + value
        # Repeating a=$a$a would fill the memory.
        return [scope.assign(name, value if len(value) < 1_000_000 else UNKNOWN)]

    def _unset(self, node: Node, scope: Scope) -> list[Scope]:
        return BUILTINS["unset"](self._expand(node.named_children, scope), scope, self._findings)

    def _subshell(self, node: Node, scope: Scope) -> list[Scope]:
        return [scope._replace(piped=_printed(self.sequence(node.children, [scope])))]

    def _optional(self, node: Node, scope: Scope) -> list[Scope]:
        return [*self.sequence(node.children, [scope]), scope]

    def _negated(self, node: Node, scope: Scope) -> list[Scope]:
        return [
            after if after.succeeded is None else after._replace(succeeded=not after.succeeded)
            for after in self.sequence(node.children, [scope])
        ]

    def _if(self, node: Node, scope: Scope) -> list[Scope]:
        clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
        done: list[Scope] = []
        undecided = [scope]
        for clause in [node, *clauses]:
            children = [child for child in clause.children if child not in clauses]
            kinds = [child.type for child in children]
            if "then" not in kinds:
                return done + self.sequence(children, undecided)
            tested = self.sequence(children[: kinds.index("then")], undecided)
            done += self.sequence(children[kinds.index("then") :], _outcome(tested, True))
            undecided = _outcome(tested, False)
        return done + undecided

    def _for(self, node: Node, scope: Scope) -> list[Scope]:
        name = "".join(self._source(child) for child in node.children_by_field_name("variable"))
        values = self._expand(node.children_by_field_name("value"), scope)
        if not any(child.type == "in" for child in node.children):
            values = words.expand('"$@"', {}, scope, self._findings)
        return self._repeat(node, name, values, scope)

    def _while(self, node: Node, scope: Scope) -> list[Scope]:
        condition = node.children_by_field_name("condition")
        last_word = self._source(condition[0]).split()[-1:] if condition else []
        if scope.piped and last_word and "read " in self._source(condition[0]):
            lines = [line for text in scope.piped for line in text.splitlines()]
            return self._repeat(node, last_word[0], lines, scope)
        return self._optional(node, scope)

    def _counted_loop(self, node: Node, scope: Scope) -> list[Scope]:
        for start in node.children_by_field_name("initializer"):
            scope = scope.assign(self._source(start).partition("=")[0].strip(), UNKNOWN)
        return [*self.sequence(node.children_by_field_name("body"), [scope]), scope]

    def _repeat(self, loop: Node, name: str, values: list[str], scope: Scope) -> list[Scope]:
        scopes = [scope]
        for value in values:
            entering = _merge([each.assign(name, value) for each in scopes])
            scopes = self.sequence(loop.children_by_field_name("body"), entering) or scopes
        return scopes

    def _source(self, node: Node) -> str:
        return self._text[node.start_byte : node.end_byte]

    def _expand(self, nodes: list[Node], scope: Scope) -> list[str]:
        expanded = []
        for parts in grammar.join_adjacent(nodes, self._text):
            text = self._text[parts[0].start_byte : parts[-1].end_byte]
            expanded += words.expand(text, self._substitutions(parts, scope), scope, self._findings)
        return expanded

    def _substitutions(self, parts: list[Node], scope: Scope) -> words.Substitutions:
        """Reads the commands inside a word, which may destroy things too."""
        found = {}
        for node in grammar.substitutions_in(parts):
            lines = _printed(self.sequence(node.children, [scope._replace(piped=())]))
            source = self._source(node)
            # Inside quotes, the grammar counts the spaces before it as part of it.
            start = node.end_byte - len(source.lstrip()) - parts[0].start_byte
            end = node.end_byte - parts[0].start_byte
            if end > start:
                found[start] = (end, lines if node.type == "command_substitution" else ())
        return found
