"""Facts about the names at the package's top level, and about the settings."""

import dataclasses
import inspect
from inspect import Parameter

import gitless_rewind

from . import DEMAND

PROTOCOL_METHODS = ("__enter__", "__exit__", "__iter__", "__len__", "__getitem__", "__call__")


def describe(folder):
    subjects = {"gitless_rewind": [f"has {name}" for name in dir(gitless_rewind) if name == "__version__"]}
    for name in gitless_rewind.__all__:
        value = getattr(gitless_rewind, name)
        if inspect.isclass(value):
            subjects[name] = class_facts(value, folder)
            subjects |= method_facts(name, value)
        elif inspect.isfunction(value):
            subjects[name] = signature_facts(value)
        else:
            subjects[name] = []
    for field in dataclasses.fields(gitless_rewind.Settings):
        subjects[f"the setting {field.name}"] = setting_facts(field, folder)
    return {subject: sorted(set(facts)) for subject, facts in subjects.items()}


def signature_facts(function):
    facts = []
    parameters = [item for item in inspect.signature(function).parameters.values() if item.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        name, kind = parameter.name, parameter.kind
        if kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            facts.append(f"takes {kind.description} arguments")
            continue
        if kind != Parameter.KEYWORD_ONLY:
            facts.append(f"takes {name} in position {position}")
        if kind != Parameter.POSITIONAL_ONLY:
            facts.append(f"takes {name} by name")
        if parameter.default is Parameter.empty:
            facts.append(DEMAND + name)
        else:
            facts.append(f"defaults {name} to {parameter.default!r}")
    return facts


def class_facts(cls, folder):
    facts = signature_facts(cls)
    for base in cls.__mro__[1:-1]:
        if base.__module__ == "builtins" or base.__name__ in gitless_rewind.__all__:
            facts.append(f"derives from {base.__name__}")
    attributes = [*own_members(cls), *instance_attributes(cls, folder)]
    if dataclasses.is_dataclass(cls):
        attributes += [field.name for field in dataclasses.fields(cls)]
        facts.append("is a frozen dataclass" if cls.__dataclass_params__.frozen else "is a mutable dataclass")
        empty = cls(**{field.name: None for field in dataclasses.fields(cls)})
        facts += [f"has the JSON key {key}" for key in gitless_rewind.as_json(empty)]
    return facts + [f"has {name}" for name in attributes if is_public(name)]


def method_facts(class_name, cls):
    subjects = {}
    for name in own_members(cls):
        member = getattr(cls, name)
        if inspect.isroutine(member) and not name.startswith("_"):
            facts = signature_facts(member)
            if inspect.ismethod(member) or isinstance(inspect.getattr_static(cls, name), staticmethod):
                facts.append("needs no instance")
            subjects[f"{class_name}.{name}"] = facts
    return subjects


def own_members(cls):
    """Also inherited ones, but not those of built-in classes, which differ between Pythons."""
    return [name for base in cls.__mro__ if base.__module__ != "builtins" for name in vars(base)]


def instance_attributes(cls, folder):
    """Those that only `__init__` sets."""
    if cls is gitless_rewind.Workspace:
        with cls(folder, load_settings(folder)) as workspace:
            return list(vars(workspace))
    if issubclass(cls, Exception):
        parameters = inspect.signature(cls).parameters.values()
        required = {item.name: "text" for item in parameters if item.default is Parameter.empty}
        return list(vars(cls(**required)))
    return []


def is_public(name):
    return not name.startswith("_") or name in PROTOCOL_METHODS


def load_settings(folder, **variables):
    environ = {"HOME": str(folder), "REWIND_LEDGER": str(folder), **variables}
    return gitless_rewind.Settings.load(environ | {"USERPROFILE": environ["HOME"]})  # Windows' name for it


def setting_facts(field, folder):
    """Which ways of giving it another value have an effect."""
    places = {"ledger": "REWIND_LEDGER", "home": "HOME", "config_home": "XDG_CONFIG_HOME"}
    variable = places.get(field.name, f"REWIND_{field.name.upper()}")
    if field.name in places:
        value = str(folder / "elsewhere")
    elif isinstance(field.default, bool):
        value = not field.default
    elif isinstance(field.default, int | float):
        value = field.default + 1
    else:
        value = {"object_format": "sha256"}.get(field.name, field.default)
    facts = []
    if getattr(load_settings(folder, **{variable: str(value)}), field.name) == value:
        facts.append(f"is set by {variable}")
    if field.name not in places:
        config = folder / "config.toml"
        config.write_text(f"{field.name} = {repr(value).lower()}\n")
        if getattr(load_settings(folder), field.name) == value:
            facts.append("is set in config.toml")
        config.unlink()
    return facts
