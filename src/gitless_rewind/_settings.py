"""Settings: defaults, then `config.toml` in the ledger, then `REWIND_*` variables."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ._errors import InvalidInputError, storage_error
from ._system import places
from ._system.files import read_file

_PLACES = ("ledger", "home", "config_home")
_OBJECT_FORMATS = ("sha1", "sha256")
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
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
    object_format: str = "sha1"
    lock_timeout: float = 120.0
    archive_original: bool = True
    keep: int = 200
    keep_days: int = 30
    quota_bytes: int = 5 * 2**30
    safe_days: int = 3
    auto_gc: bool = True
    hook_timeout: float = 10.0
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
    return {name: close for name in unknown if (close := _closest(name.upper(), known, 0.88))}


def _closest(word: str, choices: list[str], cutoff: float) -> str:
    from difflib import get_close_matches

    return "".join(get_close_matches(word, choices, 1, cutoff))


def _read_config(path: str) -> dict[str, Any]:
    try:
        data = read_file(path)
    except OSError as error:
        raise storage_error(error) from error
    if not data:
        return {}
    import tomllib

    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8 text.", "Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Write one `name = value` on each line, with text in quotes: max_file_bytes = "200 MiB".'
        raise InvalidInputError(f"{path} is not valid TOML: {error}.", hint) from None
    values = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in _DEFAULTS:
            close = _closest(name, list(_DEFAULTS), 0.6)
            hint = f"Did you mean {close}?" if close else f"The settings are: {', '.join(_DEFAULTS)}."
            raise InvalidInputError(f"{path} has an unknown setting, {key}.", hint)
        if name in values:
            raise InvalidInputError(f"{path} sets {name} twice.", "Remove one of the two lines.")
        values[name] = _parse(name, str(value), f"{key} in {path}")
    return values


def _parse(name: str, written: str, source: str) -> object:
    text, default = written.strip().lower(), _DEFAULTS[name]
    if isinstance(default, bool):
        if text in _YES + _NO:
            return text in _YES
        expected = "true or false"
    elif isinstance(default, str):
        if text.replace("-", "") in _OBJECT_FORMATS:
            return text.replace("-", "")
        expected = " or ".join(_OBJECT_FORMATS)
    elif isinstance(default, float):
        if (seconds := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *s?", text)) and float(seconds[1]):
            return float(seconds[1])
        expected = "a number of seconds above 0, such as 10"
    elif name.endswith("_bytes"):
        size = re.fullmatch(r"(\d[\d_]{0,20})(\.\d+)? *([a-z]*)", text)
        if size and size[3] in _UNITS and (size[3] or not size[2]):
            return int(float(size[1].replace("_", "") + (size[2] or "")) * _UNITS[size[3]])
        expected = 'a size, such as 1000000 or "200 MiB"'
    else:
        if re.fullmatch(r"\d[\d_]{0,17}", text):
            return int(text.replace("_", ""))
        expected = "a whole number, 0 or more"
    raise InvalidInputError(
        f"{source} is {written[:80]!r}, which is not understood.", f"Set it to {expected}."
    )
