"""Telling a program's options from its operands, as getopt does, but accepting any option."""


class Arguments:
    def __init__(self, words: list[str], valued: str = "", *, attached: str = "", ordered: bool = False):
        """`valued` lists the options that take a value, as in "-t --suffix". Those in `attached` take only
        the rest of their own word. If `ordered`, the first operand ends the options."""
        self._valued = valued.split()
        self._attached = attached.split()
        self._options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        waiting = words[::-1]
        while waiting:
            word = waiting.pop()
            if word == "--":
                break
            if word.startswith("--"):
                self._read_long(word, waiting)
            elif word.startswith("-") and word != "-":
                self._read_short(word, waiting)
            else:
                self.operands.append(word)
                if ordered:
                    break
        self.operands += reversed(waiting)

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self._options if name in wanted]

    def _read_long(self, word: str, waiting: list[str]) -> None:
        name, equals, value = word.partition("=")
        if not equals and name in self._valued and waiting:
            value = waiting.pop()
        self._options.append((name, value))

    def _read_short(self, word: str, waiting: list[str]) -> None:
        for index, letter in enumerate(word[1:100], start=2):
            name = "-" + letter
            if name in self._valued or name in self._attached:
                value = word[index:]
                if not value and name in self._valued and waiting:
                    value = waiting.pop()
                self._options.append((name, value))
                return
            self._options.append((name, ""))
