"""Reading a request's fields, from its query or its body."""

from __future__ import annotations

import json
from typing import Any
from urllib.parse import parse_qs

import msgspec

from .._debug import suppress
from .._errors import InvalidInputError
from .._message import Message

Fields = dict[str, Any]
_LISTS = ("path", "row", "skip", "also", "hunk")


def from_query(query: str) -> Fields:
    values = parse_qs(query, errors="surrogateescape")
    return {name: found if name in _LISTS else found[-1] for name, found in values.items()}


def from_body(body: bytes) -> Fields:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(
            Message("body-not-json", "The body is not JSON: {cause}.", cause=str(error)),
            "Send one JSON object.",
        ) from None
    if not isinstance(fields, dict):
        raise InvalidInputError(
            Message("body-not-object", "The body is not a JSON object."), "Send one JSON object."
        )
    return fields


def field(fields: Fields, name: str, kind: type, default: object) -> Any:
    if fields.get(name) is None:
        return default
    if type(fields[name]) is kind:
        return fields[name]
    try:
        return msgspec.convert(fields[name], kind, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        raise InvalidInputError(
            Message("field-wrong-type", "`{field}` is not of type {type}.", field=name, type=kind.__name__),
            "Correct the request.",
        ) from None


def count(fields: Fields, name: str) -> int:
    number: int = field(fields, name, int, 0)
    if not 0 <= number < 2**31:
        raise InvalidInputError(
            Message("field-out-of-range", "`{field}` is out of range.", field=name), "Give 0 or more."
        )
    return number


def paths_in(fields: Fields, name: str) -> tuple[bytes, ...]:
    found = fields.get(name) or []
    if isinstance(found, str):
        found = [found]
    if isinstance(found, list) and all(isinstance(path, str) for path in found):
        with suppress(UnicodeError):
            return tuple(path.encode("utf-8", "surrogateescape") for path in found)
    message = Message("field-not-paths", "`{field}` is not a list of paths.", field=name)
    raise InvalidInputError(message, "Take them from the preview.")
