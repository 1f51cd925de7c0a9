"""What each program destroys, given its expanded arguments. A new one must be in glance.py too."""

import os
from collections.abc import Callable

from . import copying
from .findings import Findings, Scope
from .git import git
from .options import Arguments

Effect = Callable[[list[str], Scope, Findings], None]


def _rm(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words)
    for word in arguments.operands:
        findings.remove(scope, word, folders=arguments.has("-r -R --recursive -d --dir"))


def _remove_all(words: list[str], scope: Scope, findings: Findings) -> None:
    for word in Arguments(words).operands:
        findings.remove(scope, word)


def _rmdir(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words)
    for word in arguments.operands:
        findings.remove(scope, word)
        while arguments.has("-p --parents") and "/" in word.strip("/"):
            findings.check_time()
            word = os.path.dirname(word.rstrip("/"))
            if os.path.isdir(scope.locate(word)) and len(os.listdir(scope.locate(word))) == 1:
                findings.remove(scope, word)


def _overwrites_operands(valued: str) -> Effect:
    def effect(words: list[str], scope: Scope, findings: Findings) -> None:
        for word in Arguments(words, valued).operands:
            findings.overwrite(scope, word)

    return effect


def _overwrites_option(output: str, valued: str) -> Effect:
    def effect(words: list[str], scope: Scope, findings: Findings) -> None:
        for word in Arguments(words, f"{output} {valued}").values(output):
            findings.overwrite(scope, word)

    return effect


def _compresses(suffix: str, *, unpacks: bool = False) -> Effect:
    def effect(words: list[str], scope: Scope, findings: Findings) -> None:
        arguments = Arguments(words, "-S --suffix -T --threads")
        if arguments.has("-c --stdout -t --test -l --list"):
            return
        is_unpacking = unpacks or arguments.has("-d --decompress")
        for word in arguments.operands:
            if not arguments.has("-k --keep"):
                findings.remove(scope, word, folders=arguments.has("-r --recursive"))
            if arguments.has("-f --force"):
                result = word.removesuffix(suffix) if is_unpacking else word + suffix
                findings.remove(scope, result, folders=False)

    return effect


def _dd(words: list[str], scope: Scope, findings: Findings) -> None:
    for word in words:
        if word.startswith("of="):
            findings.overwrite(scope, word.removeprefix("of="))


def _curl(words: list[str], scope: Scope, findings: Findings) -> None:
    outputs = "-o --output -D --dump-header -c --cookie-jar"
    arguments = Arguments(words, f"{outputs} --output-dir -H -X -d -u -A -e -F -T -b -m -w -x -K -C -r")
    names = arguments.values("-o --output")
    if arguments.has("-O --remote-name --remote-name-all"):
        names += [url.partition("?")[0].rpartition("/")[2] for url in arguments.operands if "/" in url]
    folder = "".join(arguments.values("--output-dir")[-1:])
    for name in names:
        findings.overwrite(scope, os.path.join(folder, name))
    for name in arguments.values("-D --dump-header -c --cookie-jar"):
        findings.overwrite(scope, name)


def _sed(words: list[str], scope: Scope, findings: Findings) -> None:
    scripts = "-e --expression -f --file"
    arguments = Arguments(words, f"{scripts} -l --line-length", attached="-i -I")
    files = [word for word in arguments.operands if word]  # macOS spells it -i ''
    if not arguments.has(scripts):
        files = files[1:]
    for suffix in arguments.values("-i -I --in-place"):
        if arguments.has("--follow-symlinks"):
            for word in files:
                findings.remove_inside(scope, word)
        else:
            _replace_with_backup(files, suffix, scope, findings)


def _perl(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, "-e -E -I", attached="-i -M -m -F -x -C -r", ordered=True)
    files = arguments.operands if arguments.has("-e -E") else arguments.operands[1:]
    for suffix in arguments.values("-i"):
        _replace_with_backup(files, suffix, scope, findings)


def _replace_with_backup(files: list[str], suffix: str, scope: Scope, findings: Findings) -> None:
    for word in files:
        findings.remove(scope, word, folders=False)
        findings.remove(scope, word + suffix, folders=False)


EFFECTS: dict[str, Effect] = {
    "bunzip2": _compresses(".bz2", unpacks=True),
    "bzip2": _compresses(".bz2"),
    "cp": copying.cp,
    "curl": _curl,
    "dd": _dd,
    "git": git,
    "gsed": _sed,
    "gunzip": _compresses(".gz", unpacks=True),
    "gzip": _compresses(".gz"),
    "install": copying.install,
    "ln": copying.ln,
    "mv": copying.mv,
    "perl": _perl,
    "rimraf": _remove_all,
    "rm": _rm,
    "rmdir": _rmdir,
    "rsync": copying.rsync,
    "ruby": _perl,
    "sed": _sed,
    "shred": _overwrites_operands("-n --iterations -s --size --random-source"),
    "sort": _overwrites_option("-o --output", "-k -t -S -T"),
    "tee": _overwrites_operands(""),
    "trash": _remove_all,
    "truncate": _overwrites_operands("-s --size -r --reference"),
    "unlink": _rm,
    "unxz": _compresses(".xz", unpacks=True),
    "wget": _overwrites_option("-O --output-document -o --output-file", "-P -U -t -T -i -e"),
    "xz": _compresses(".xz"),
}
