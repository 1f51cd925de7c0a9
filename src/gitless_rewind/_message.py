"""Text for people that programs can also recognise."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from ._text import printable

_LONGEST_PARAMETER = 1000


class Message(str):
    """An English sentence that also has a stable `code`, and the `params` that were filled into it.

    It is a string. Programs should go by its code, because the wording may change.
    """

    code: str
    params: Mapping[str, Any]

    def __new__(cls, code: str, template: str, /, **params: object) -> Self:
        """`template` is a constant in `str.format`'s syntax. It need not use every parameter."""
        shown = {name: _shown(value) for name, value in params.items()}
        message = super().__new__(cls, template.format_map(shown))
        message.code, message.params = code, params
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return str.__new__, (type(self), str(self)), vars(self)


def _shown(value: object) -> object:
    """Names and prompts must not act on a terminal."""
    if isinstance(value, Message):
        return value
    if isinstance(value, str | bytes):
        return printable(value[:_LONGEST_PARAMETER])
    if isinstance(value, list | tuple):
        return ", ".join(str(_shown(item)) for item in value)
    return value


def code_of(text: str) -> str:
    return text.code if isinstance(text, Message) else "other"


def params_of(text: str) -> Mapping[str, Any]:
    return text.params if isinstance(text, Message) else {}
