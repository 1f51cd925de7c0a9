"""Programs that put sources onto a target: mv, cp, ln, install and rsync."""

import os
import re

from .._debug import suppress
from .findings import Findings, Scope
from .options import Arguments

_VALUED = "-t --target-directory -S --suffix"
_RSYNC_VALUED = (
    "-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from -T --temp-dir "
    "--backup-dir --suffix --chmod --chown --link-dest --compare-dest --copy-dest --log-file --bwlimit "
    "--timeout --port --max-size --min-size --rsync-path --partial-dir --info --max-delete -B -M"
)


def landing(source: str, target: str, scope: Scope) -> str:
    """The name that the source gets: inside the target, if that is a folder."""
    if os.path.isdir(scope.locate(target)):
        return os.path.join(target, os.path.basename(source.rstrip("/")))
    return target


def move_onto(source: str, target: str, scope: Scope, findings: Findings, *, replaces: bool = True) -> None:
    findings.remove(scope, source.rstrip("/"))
    findings.note_move(scope.locate(source), scope.locate(target))
    if replaces:
        findings.remove(scope, target, folders=False)


def copy_onto(source: str, target: str, scope: Scope, findings: Findings, *, in_place: bool) -> None:
    """Of a folder that is copied onto another, only the names that both have are at risk."""
    findings.check_time()
    if os.path.isdir(scope.locate(target)) and os.path.isdir(scope.locate(source)):
        with suppress(OSError):
            shared = set(os.listdir(scope.locate(source))) & set(os.listdir(scope.locate(target)))
            for name in shared:
                inner = os.path.join(source, name)
                if os.path.islink(scope.locate(inner)):
                    findings.remove(scope, os.path.join(target, name), folders=False)
                else:
                    copy_onto(inner, os.path.join(target, name), scope, findings, in_place=in_place)
    elif in_place:
        findings.overwrite(scope, target)
    else:
        findings.remove(scope, target, folders=False)


def _pairs(arguments: Arguments, scope: Scope, *, onto_link: bool = False) -> list[tuple[str, str]]:
    """Each source, with the name that it gets."""
    folders = arguments.values("-t --target-directory")
    operands = arguments.operands + folders[-1:]
    if len(operands) < 2:
        return []
    *sources, target = operands
    if arguments.has("-T --no-target-directory") or (onto_link and os.path.islink(scope.locate(target))):
        return [(source, target) for source in sources]
    if arguments.has("--parents"):
        return [(source, os.path.join(target, source.lstrip("/"))) for source in sources]
    return [(source, landing(source, target, scope)) for source in sources]


def mv(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, _VALUED)
    for source, target in _pairs(arguments, scope):
        move_onto(source, target, scope, findings, replaces=not arguments.has("-n --no-clobber"))


def cp(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, _VALUED)
    if arguments.has("-n --no-clobber"):
        return
    unlinks = arguments.has("--remove-destination -b --backup -l --link -s --symbolic-link")
    for source, target in _pairs(arguments, scope):
        copy_onto(source, target, scope, findings, in_place=not unlinks)
        if arguments.has("-a --archive -r -R --recursive -d -P") and os.path.islink(scope.locate(source)):
            findings.remove(scope, target, folders=False)


def ln(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, _VALUED)
    if not arguments.has("-f --force -b --backup"):
        return
    if len(arguments.operands) == 1 and not arguments.has("-t --target-directory"):
        arguments.operands.append(".")
    for _, target in _pairs(arguments, scope, onto_link=arguments.has("-n -h --no-dereference")):
        findings.remove(scope, target, folders=False)


def install(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, _VALUED + " -m --mode -o --owner -g --group")
    if not arguments.has("-d --directory"):
        for _, target in _pairs(arguments, scope):
            findings.remove(scope, target, folders=False)


def rsync(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, _RSYNC_VALUED)
    if len(arguments.operands) < 2 or arguments.has("-n --dry-run --list-only"):
        return
    *sources, target = arguments.operands
    deletes = any(word.startswith("--del") and word != "--delay-updates" for word in words)
    in_place = arguments.has("--inplace --append --append-verify")
    for source in sources:
        if arguments.has("--remove-source-files"):
            findings.remove(scope, source)
        is_remote = bool(re.match(r"[^/]{2,}:", source))
        name = source.partition(":")[2] if is_remote else source
        if arguments.has("-R --relative"):
            onto = os.path.join(target, name.rpartition("/./")[2].lstrip("/"))
        else:
            onto = target if name.endswith("/") else landing(name, target, scope)
        if not deletes and not is_remote:
            copy_onto(source, onto, scope, findings, in_place=in_place)
        elif in_place:
            findings.overwrite(scope, onto, folders=True)
        else:
            findings.remove_inside(scope, onto)
