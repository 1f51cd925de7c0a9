"""Expanding one bash word: quotes, variables, braces, `~` and globs.

This reads the word's text, because the grammar splits words such as `$a/b$c.txt` in the wrong places.
A character that quoting has made plain is hidden as a lone surrogate until the expansions are done.
"""

import glob
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from .findings import UNKNOWN, Findings, Scope
from .globs import matches

_HIDDEN_BASE = 0xD800
_QUOTED = {ord(char): _HIDDEN_BASE + ord(char) for char in "*?[]{},~ \t\n"}
_FROM_VARIABLE = {ord(char): _HIDDEN_BASE + ord(char) for char in "{},~"}
_KEEP_EMPTY = chr(_HIDDEN_BASE)  # makes "" a word
_SEPARATOR = "\x02"  # between the items of an array, which stay apart even in quotes
_REVEAL = {hidden: chr(plain) for plain, hidden in _QUOTED.items()} | {_HIDDEN_BASE: ""}
_REVEAL_FOR_GLOB = {hidden: glob.escape(plain) for hidden, plain in _REVEAL.items()}
_MOST_BRACE_WORDS = 10_000

_VARIABLE = r"\$(?P<name>[A-Za-z_]\w*|[0-9@*#?$!-])|\$\{(?P<braced>(?:[^{}]|\{[^{}]*\})*+)\}"
_UNQUOTED_PIECE = re.compile(
    r"\\(?P<escaped>.)|'(?P<single>[^']*)'|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|\$?(?P<quote>\")|"
    + _VARIABLE
    + r"|(?P<plain>[^\\'\"$`<>]+|.)",
    re.DOTALL,
)
_QUOTED_PIECE = re.compile(
    r"\\(?P<escaped>[$`\"\\\n])|(?P<quote>\")|" + _VARIABLE + r"|(?P<plain>[^\\\"$`]+|.)", re.DOTALL
)
_BRACES = re.compile(r"\{(?:([^{},]*+,[^{}]*+)|(\d{1,9})\.\.(\d{1,9})|([a-zA-Z])\.\.([a-zA-Z]))\}")

# By the offset where a `$(...)` starts: where it ends, and the lines that it prints.
Substitutions = Mapping[int, tuple[int, tuple[str, ...]]]


def as_array(items: list[str] | tuple[str, ...]) -> str:
    return _SEPARATOR.join(items)


def expand(text: str, substitutions: Substitutions, scope: Scope, findings: Findings) -> list[str]:
    """The arguments that the word becomes."""
    words = []
    for alternative in _expand_braces(_unquote(text, substitutions, scope, findings), findings):
        for field in re.findall(f"[^ \t\n{_SEPARATOR}]+", alternative):
            words += _expand_glob(_expand_tilde(field, scope), scope, findings)
    return words


def expand_value(text: str, substitutions: Substitutions, scope: Scope, findings: Findings) -> str:
    """The right side of an assignment, which is neither split nor matched against the disk."""
    return _expand_tilde(_unquote(text, substitutions, scope, findings), scope).translate(_REVEAL)


def _unquote(text: str, substitutions: Substitutions, scope: Scope, findings: Findings) -> str:
    pieces = []
    in_quotes = False
    position = 0
    while position < len(text):
        findings.check_time()
        hiding = _QUOTED if in_quotes else _FROM_VARIABLE
        if position in substitutions:
            position, lines = substitutions[position]
            pieces.append(("\n".join(lines) or UNKNOWN).translate(hiding))
            continue
        match = (_QUOTED_PIECE if in_quotes else _UNQUOTED_PIECE).match(text, position)
        assert match and match.lastgroup
        position = match.end()
        kind = match.lastgroup
        if kind == "quote":
            in_quotes = not in_quotes
            pieces.append(_KEEP_EMPTY)
        elif kind in ("name", "braced"):
            pieces.append(_parameter(match[kind], scope, findings).translate(hiding))
        elif kind == "plain" and not in_quotes:
            pieces.append(match[kind])
        elif match[0] != "\\\n":
            pieces.append(_KEEP_EMPTY + _literal(kind, match[kind]).translate(_QUOTED))
    return "".join(pieces)


def _literal(kind: str, text: str) -> str:
    if kind != "ansi":
        return text
    try:
        return os.fsdecode(os.fsencode(text).decode("unicode_escape").encode("latin-1"))
    except (UnicodeError, DeprecationWarning):
        return UNKNOWN


def _parameter(text: str, scope: Scope, findings: Findings) -> str:
    """The value of `${text}`."""
    match = re.fullmatch(r"(\w+|[@*])(\[[@*]\])?(?:(:?[-=?+]|%%?|##?)(.*))?", text, re.DOTALL)
    if not match:
        return UNKNOWN
    name, _, operator, operand = match.groups()
    value = scope.cwd if name == "PWD" else scope.variables.get(name)
    if value is None and (scope.unset_value or name in ("RANDOM", "BASHPID", "UID", "BASH_SOURCE")):
        return UNKNOWN
    if not operator:
        return value or ""
    operand = expand_value(operand, {}, scope, findings)
    if operator[0] in "%#":
        return _trim(value or "", operator, operand, findings)
    is_set = bool(value) if operator.startswith(":") else value is not None
    if operator.endswith("+"):
        return operand if is_set else ""
    if is_set:
        return value or ""
    return UNKNOWN if operator.endswith("?") else operand


def _trim(value: str, operator: str, pattern: str, findings: Findings) -> str:
    """As in `${name%.txt}` and `${name##*/}`."""
    if UNKNOWN in value or len(value) + len(pattern) > 4096:
        return UNKNOWN
    cuts = list(range(len(value) + 1))
    if operator in ("%", "##"):
        cuts.reverse()
    for cut in cuts:
        findings.check_time()
        if operator[0] == "%" and fnmatchcase(value[cut:], pattern):
            return value[:cut]
        if operator[0] == "#" and fnmatchcase(value[:cut], pattern):
            return value[cut:]
    return value


def _expand_braces(word: str, findings: Findings) -> list[str]:
    done: list[str] = []
    waiting = [word]
    while waiting and len(done) < _MOST_BRACE_WORDS:
        findings.check_time()
        word = waiting.pop()
        match = _BRACES.search(word)
        if not match:
            done.append(word)
        elif len(word) <= 4096:
            for item in reversed(_brace_items(match)):
                waiting.append(word[: match.start()] + item + word[match.end() :])
    return list(dict.fromkeys(done))


def _brace_items(match: re.Match[str]) -> list[str]:
    listed, first, last, first_letter, last_letter = match.groups()
    if listed:
        return listed.split(",")
    if first_letter:
        low, high = sorted([ord(first_letter), ord(last_letter)])
        return [chr(code) for code in range(low, high + 1)]
    is_padded = any(len(end) > 1 and end.startswith("0") for end in (first, last))
    width = max(len(first), len(last)) if is_padded else 0
    low, high = sorted([int(first), int(last)])
    return [str(number).zfill(width) for number in range(low, high + 1)[:_MOST_BRACE_WORDS]]


def _expand_tilde(word: str, scope: Scope) -> str:
    match = re.match(r"(\w+=)?~([\w.+-]*)(?=/|\Z)", word)
    if not match:
        return word
    if not match[2]:
        home = scope.variables.get("HOME") or os.path.expanduser("~")
    elif match[2] == "+":
        home = scope.cwd
    else:
        home = os.path.expanduser("~" + match[2])
    return (match[1] or "") + home.translate(_QUOTED) + word[match.end() :]


def _expand_glob(word: str, scope: Scope, findings: Findings) -> list[str]:
    if re.search(r"[*?[]", word):
        pattern = word.replace("[^", "[!").replace("[:digit:]", "0-9").replace("[:alpha:]", "a-zA-Z")
        found = matches(pattern.translate(_REVEAL_FOR_GLOB), scope, findings)
        if found:
            return found
    return [word.translate(_REVEAL)]
