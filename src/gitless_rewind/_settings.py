"""Settings: defaults, then `config.toml` in the ledger, then `REWIND_*` variables."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ._errors import InvalidInputError, storage_error
from ._message import Message
from ._system import places
from ._system.files import read_file

_PLACES = ("ledger", "home", "config_home")
_OBJECT_FORMATS = ("sha1", "sha256")
_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")
_BINARY_UNITS = {"k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_UNITS = {
    "": 1,
    "b": 1,
    **_BINARY_UNITS,
    **{f"{prefix}ib": size for prefix, size in _BINARY_UNITS.items()},
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "tb": 10**12,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Limits and places. `Settings.load()` gives the ones that the `rewind` command would use."""

    ledger: str = field(default_factory=lambda: places.ledger_folder(os.environ))
    home: str = field(default_factory=lambda: places.home_folder(os.environ))
    config_home: str = ""
    """Where git's global files are looked for, if not in `home/.config`."""
    max_file_bytes: int = 100 * 2**20
    max_files: int = 500_000
    max_total_bytes: int = 20 * 2**30
    allow_home: bool = False
    project_root: bool = True
    object_format: str = "sha1"
    lock_timeout: float = 120.0
    archive_original: bool = True
    keep: int = 200
    keep_days: int = 30
    quota_bytes: int = 5 * 2**30
    safe_days: int = 3
    reserve_bytes: int = 2 * 2**30
    reserve_file_bytes: int = 32 * 2**20
    reserve_days: int = 14
    auto_gc: bool = True
    hook_timeout: float = 10.0
    notes: bool = True
    daemon: bool = True
    daemon_idle: float = 1800.0

    @classmethod
    def load(cls, environ: Mapping[str, str] | None = None) -> Settings:
        environ = os.environ if environ is None else environ
        ledger = places.ledger_folder(environ)
        values = _read_config(os.path.join(ledger, "config.toml"))
        for name in _DEFAULTS:
            variable = f"REWIND_{name.upper()}"
            if environ.get(variable, "").strip():
                values[name] = _parse(name, environ[variable], variable)
        config_home = environ.get("XDG_CONFIG_HOME", "")
        return cls(ledger=ledger, home=places.home_folder(environ), config_home=config_home, **values)


_DEFAULTS = {item.name: item.default for item in fields(Settings) if item.name not in _PLACES}


def mistyped_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """`REWIND_*` variables that mean nothing but nearly do, each with the likely one."""
    known = [f"REWIND_{name.upper()}" for name in (*_DEFAULTS, "ledger", "log", "session")]
    unknown = [name for name in environ if name.upper().startswith("REWIND_") and name not in known]
    guesses = {name: _closest(name.upper(), known, 0.88) for name in unknown}
    return {name: guess for name, guess in guesses.items() if guess}


def _closest(word: str, choices: list[str], cutoff: float) -> str:
    """Empty if none is close."""
    from difflib import get_close_matches

    return "".join(get_close_matches(word, choices, 1, cutoff))


def _read_config(path: str) -> dict[str, Any]:
    values = {}
    for key, value in _read_toml(path).items():
        name = key.lower().replace("-", "_")
        if name not in _DEFAULTS:
            close = _closest(name, list(_DEFAULTS), 0.6)
            hint = f"Did you mean {close}?" if close else f"The settings are: {', '.join(_DEFAULTS)}."
            message = Message(
                "unknown-setting", "{path} has an unknown setting, {name}.", path=path, name=key
            )
            raise InvalidInputError(message, hint)
        if name in values:
            message = Message("repeated-setting", "{path} sets {name} twice.", path=path, name=name)
            raise InvalidInputError(message, "Remove one of the two lines.")
        values[name] = _parse(name, str(value), f"{key} in {path}")
    return values


def _read_toml(path: str) -> dict[str, Any]:
    try:
        data = read_file(path)
    except OSError as error:
        raise storage_error(error) from error
    if not data:
        return {}
    import tomllib

    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        message = Message("config-not-utf8", "{path} is not UTF-8 text.", path=path)
        raise InvalidInputError(message, "Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        message = Message(
            "config-not-toml", "{path} is not valid TOML: {cause}.", path=path, cause=str(error)
        )
        hint = 'Write one `name = value` on each line, with text in quotes: max_file_bytes = "200 MiB".'
        raise InvalidInputError(message, hint) from None


def _parse(name: str, written: str, source: str) -> object:
    parser, expected = _parser_for(name)
    value = parser(written.strip().lower())
    if value is None:
        template = "{source} is {quoted}, which is not understood."
        message = Message(
            "invalid-setting", template, name=name, source=source, value=written, quoted=repr(written[:80])
        )
        raise InvalidInputError(message, f"Set it to {expected}.")
    return value


def _parser_for(name: str) -> tuple[Callable[[str], object], str]:
    """A function that gives None for what it does not understand, and what it does understand in words."""
    default = _DEFAULTS[name]
    if isinstance(default, bool):
        return _parse_switch, "true or false"
    if isinstance(default, str):
        return _parse_object_format, " or ".join(_OBJECT_FORMATS)
    if isinstance(default, float):
        return _parse_seconds, "a number of seconds above 0, such as 10"
    if name.endswith("_bytes"):
        return _parse_size, 'a size, such as 1000000 or "200 MiB"'
    return _parse_count, "a whole number, 0 or more"


def _parse_switch(text: str) -> bool | None:
    if text in _YES:
        return True
    if text in _NO:
        return False
    return None


def _parse_object_format(text: str) -> str | None:
    name = text.replace("-", "")
    return name if name in _OBJECT_FORMATS else None


def _parse_seconds(text: str) -> float | None:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *s?", text)
    if not match or float(match[1]) == 0:
        return None
    return float(match[1])


def _parse_size(text: str) -> int | None:
    match = re.fullmatch(r"(\d[\d_]{0,20})(\.\d+)? *([a-z]*)", text)
    if not match:
        return None
    whole, fraction, unit = match.groups("")
    if unit not in _UNITS or (fraction and not unit):
        return None
    return int(float(whole.replace("_", "") + fraction) * _UNITS[unit])


def _parse_count(text: str) -> int | None:
    if not re.fullmatch(r"\d[\d_]{0,17}", text):
        return None
    return int(text.replace("_", ""))
