"""Reading PowerShell with a tokenizer. The tree-sitter grammars reject commands such as `git clean -- .`."""

import re

from . import cmdlets
from .findings import UNKNOWN, Findings, Scope

_TOKEN = re.compile(
    r"""(?P<skip>[ \t\r]+|`\r?\n|<\#.*?(?:\#>|\Z)|\#[^\n]*|[1-6*]?>&[12])
    |(?P<text>@'\r?\n.*?(?:\n'@|\Z)|@"\r?\n.*?(?:\n"@|\Z))
    |(?P<redirect>[1-6*]?>>?)
    |(?P<open>[@$]?\()
    |(?P<close>\))
    |(?P<end>&&|\|\||\}[ \t]*\|(?!\|)|[;\n{}|&])
    |(?P<comma>,)
    |(?P<word>\$[\w:]+(?=[ \t]*=)|=|(?:'[^']*+'|"(?:[^"`]|`.)*+"|`.|\$\{[^{}]*+\}|[^\s'"`;|&(){},>])++)
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_VARIABLE = r"`.|\$\{[^{}]*+\}|\$\((?:\$[\w:]+\))?|\$(?:env:)?\w+"
_QUOTED = r"""'(?:[^']|'')*+'|"(?:[^"`]|`.)*+"|"""


def read_powershell(text: str, scope: Scope, findings: Findings) -> Scope:
    variables = {"env:" + name.lower(): value for name, value in scope.variables.items()}
    variables["home"] = variables.get("env:userprofile") or variables.get("env:home", UNKNOWN)
    scope = scope._replace(options=frozenset(["dotglob", "nocaseglob"]), piped=())
    script = _Script(text, variables, scope, findings)
    script.read_until_close()
    return script.scope


class _Script:
    """A value is a list of strings, since `a, b` is one argument."""

    def __init__(self, text: str, variables: dict[str, str], scope: Scope, findings: Findings) -> None:
        self._tokens = (token for token in _TOKEN.finditer(text) if token.lastgroup != "skip")
        self._variables = {name: [value] for name, value in variables.items()}
        self._findings = findings
        self._depth = 0
        self._block_inputs: list[tuple[str, ...]] = []
        self.scope = scope

    def read_until_close(self) -> list[str]:
        """Reads statements up to a `)` or the end, and gives the value of the last."""
        written: list[str] = []  # the arguments as they were written
        values: list[list[str]] = []
        target = ""  # the variable that the pipeline is assigned to
        previous = ""
        for token in self._tokens:
            self._findings.check_time()
            kind = token.lastgroup or ""
            if kind == "close" and self._depth:
                break
            if kind == "end":
                self._finish(written, values, target)
                written = []
                values = []
                if token[0] != "|":
                    target = ""
                    self.scope = self.scope._replace(piped=self._piped_past(token[0]))
            elif len(written) == 1 and written[0].startswith("$") and token[0].lower() in ("=", "in"):
                target = written.pop().lower().removeprefix("$")
                values = []
            elif kind in ("word", "text", "open"):
                self._take(token, previous, written, values)
            previous = kind
        return self._finish(written, values, target)

    def _piped_past(self, separator: str) -> tuple[str, ...]:
        """In `a | Where-Object { b } | c`, c may get all that a gave."""
        if separator == "{":
            self._block_inputs.append(self.scope.piped)
        elif separator.startswith("}") and self._block_inputs:
            block_input = self._block_inputs.pop()
            if separator.endswith("|"):
                return block_input
        return ()

    def _take(self, token: re.Match[str], previous: str, written: list[str], values: list[list[str]]) -> None:
        if token.lastgroup == "open":
            self._depth += 1
            value = self.read_until_close() or [UNKNOWN]
            self._depth -= 1
        elif token.lastgroup == "text":
            value = [UNKNOWN]
        else:
            value = self._expand(token[0])
        if previous == "redirect":
            for path in cmdlets.paths(value, self.scope, self._findings):
                self._findings.overwrite(self.scope, path)
        elif previous == "comma" and values:
            values[-1].extend(value)
        else:
            values.append(list(value))
            written.append(token[0])

    def _finish(self, written: list[str], values: list[list[str]], target: str) -> list[str]:
        if not values:
            return []
        if len(values) == 1 and written[0].startswith(("'", '"', "$", "@", "(")):
            result = values[0]
        else:
            self.scope = cmdlets.run(values, self.scope, self._findings)
            result = list(self.scope.piped) or [UNKNOWN]
        self.scope = self.scope._replace(piped=tuple(result))
        self._variables["_"] = result
        if target:
            self._variables[target] = result
        return result

    def _expand(self, word: str) -> list[str]:
        """A variable with several values, as in a loop, gives a word for each."""
        if re.fullmatch(r"\$\w+\.(?i:fullname|path)", word):
            word = word.partition(".")[0]
        results = [""]
        for piece in self._pieces(word, _QUOTED + _VARIABLE):
            self._findings.check_time()
            if len(results) * len(piece) > 100_000 or len(results[0]) > 32_768:
                return [UNKNOWN]
            results = [start + rest for start in results for rest in piece]
        home = self._variables["home"][0]
        return [home + text[1:] if re.match(r"~([\\/]|\Z)", text) else text for text in results]

    def _pieces(self, word: str, pattern: str) -> list[list[str]]:
        pieces = []
        for index, text in enumerate(re.split(f"({pattern})", word, flags=re.DOTALL | re.IGNORECASE)):
            if index % 2 == 0:
                pieces.append([text])
            elif text.startswith("'"):
                pieces.append([text[1:-1].replace("''", "'")])
            elif text.startswith('"'):
                pieces += self._pieces(text[1:-1], _VARIABLE)
            elif text.startswith("`"):
                pieces.append([text[1:]])
            else:
                name = text.strip("${}()").lower()
                known = [self.scope.cwd] if name == "pwd" else self._variables.get(name)
                pieces.append(known or [UNKNOWN])
        return pieces
