"""Results as JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

from .._errors import RewindError
from .._message import code_of, params_of
from .._text import decode


def as_json(value: object) -> Any:
    """Any result as the command line's `--json` gives it."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return decode(value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, RewindError):
        return {
            "message": value.message,
            "hint": value.hint,
            "code": value.code,
            "params": as_json(value.params),
        }
    if is_dataclass(value):
        return _fields_as_json(value)
    raise TypeError(f"{type(value).__name__} is not one of the library's results")


def _fields_as_json(result: Any) -> dict[str, Any]:
    """A `Message` stays plain text. A class's `_CODED` maps fields of messages to the keys that get their codes."""
    document = {item.name.rstrip("_"): as_json(getattr(result, item.name)) for item in fields(result)}
    for name in getattr(result, "_ON_REQUEST", ()):
        if document[name] is None:
            del document[name]
    for name, key in getattr(result, "_CODED", {}).items():
        value = getattr(result, name)
        if isinstance(value, tuple):
            document[key] = [_coded(text) for text in value]
        else:
            document[key] = _coded(value) if value else None
    return document


def _coded(text: str) -> dict[str, Any]:
    return {"code": code_of(text), "params": as_json(params_of(text))}
