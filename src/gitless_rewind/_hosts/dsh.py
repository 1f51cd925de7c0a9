"""DeepSeek Harness. Its bundle, in `dsh_bundle`, has already translated dsh's events."""

from __future__ import annotations

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .._errors import InvalidInputError, RefusedError
from .._message import Message
from .._model.forks import Conversation, ForkPoint
from .._model.sessions import SessionInfo
from .base import Environ, FileEdit, Host, HostEvent, Payload, Reply, Setup, text
from .files import own_file, text_edit

_BUNDLE = Path(__file__).with_name("dsh_bundle")
_VIEW = Path(__file__).parent.parent / "_web" / "static"
_SPARE_SECONDS = 2
_ROW = r'\{"insert": \[\{"id": "rewind", "name": "[^\n]*?"\}\]\}'


class Dsh(Host):
    name = program = "dsh"
    has_project_settings = False
    after_install = "Restart it, with DSH_HOME set to the folder that holds rewind-bundle."

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        folder = text(payload, "folder", required=True)
        kind = payload.get("kind")
        if kind not in ("begin", "continue", "before", "after", "end"):
            return []
        event = HostEvent(
            kind=kind,
            folder=folder,
            session=text(payload, "session", required=True),
            cwd=text(payload, "cwd"),
            prompt=text(payload, "prompt"),
            takes_note=True,  # dsh has real commands, and the bundle reports no subagent's prompt
            message_id=text(payload, "messageId"),
            number=payload.get("turn", 0),
            tool=text(payload, "tool"),
            call=text(payload, "call"),
            paths=tuple(payload.get("paths", ())),
            command=text(payload, "command"),
            dialect="powershell" if text(payload, "tool") == "pwsh" else "posix",
            in_background=True,  # a subagent may still be at work
            background_command=text(payload, "job"),
            background_commands=tuple(payload["jobs"]) if "jobs" in payload else None,
            is_interrupted=bool(payload.get("isInterrupted")),
            pid=payload.get("pid"),
        )
        return [*lineage_events(folder, payload.get("lineage", [])), event]

    def output(self, payload: Payload, reply: Reply) -> dict[str, Any] | None:
        # Typed in dsh, `rewind undo` would go to the model.
        notice = reply.notice.replace("Type `rewind undo`", "Press the rewind button on your message")
        return super().output(payload, reply._replace(notice=notice))

    def edits(self, setup: Setup, *, install: bool) -> list[FileEdit]:
        if setup.project:
            raise InvalidInputError(
                Message("no-project-settings", "dsh has no settings for one project.", host="dsh"),
                "Leave out --project.",
            )
        home = os.path.abspath(setup.folder("DSH_HOME", ".dsh"))
        # A copy, so that dsh still starts after this package is removed.
        copy = Path(home, "rewind-bundle")
        files: dict[Path, bytes | None] = dict.fromkeys(path for path in copy.rglob("*") if path.is_file())
        if install:
            for source, target in ((_BUNDLE, copy), (_VIEW, copy / "view")):
                files |= {
                    target / path.relative_to(source): path.read_bytes()
                    for path in source.rglob("*")
                    if path.is_file()
                }
            installed = {
                "program": setup.program,
                "ledger": setup.settings.ledger,
                "timeoutSeconds": setup.settings.hook_timeout + _SPARE_SECONDS,
                "notes": setup.settings.notes,
            }
            files[copy / "installed.json"] = json.dumps(installed).encode()
        row = json.dumps({"insert": [{"id": "rewind", "name": str(copy / "index.js")}]}) if install else ""
        patch = text_edit(os.path.join(home, "cordis.patch.yml"), lambda old: _with_row(old, row))
        bundle = [own_file(str(path), content) for path, content in sorted(files.items())]
        # dsh must never be pointed at a bundle that is not whole.
        if install:
            return [*bundle, patch]
        deepest_first = sorted(bundle, key=lambda edit: -edit.path.count(os.sep))
        return [patch, *deepest_first]

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        hint = "Use the rewind button or /rewind in dsh, or leave out --fork to restore the files alone."
        raise RefusedError(
            Message(
                "fork-only-in-dsh",
                "Only dsh itself can fork one of its conversations, so nothing was changed.",
            ),
            hint,
        )


def lineage_events(folder: str, lineage: list[dict[str, Any]]) -> list[HostEvent]:
    """The forks that dsh made by itself, oldest first."""
    return [
        HostEvent(
            kind="describe",
            folder=folder,
            session=fork["id"],
            info=SessionInfo(
                parent=fork["parent"],
                inherited_turns=fork.get("inheritedTurns"),
                forked_at=datetime.fromtimestamp(fork["createdAt"] / 1000, UTC)
                if fork.get("createdAt")
                else None,
            ),
        )
        for fork in lineage
    ]


def _with_row(old: str, row: str) -> str:
    """Edits the text, to keep comments. Our row goes first, so that later ones can configure it."""
    import yaml

    rest = re.sub(rf"(?m)^ *- {_ROW}\n|{_ROW}, ", "", old)
    try:
        patches = yaml.compose(rest, yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise ValueError(
            Message("invalid-yaml", "it is not valid YAML: {cause}", cause=" ".join(str(error).split()))
        ) from None
    if patches is not None and not isinstance(patches, yaml.SequenceNode):
        raise ValueError(Message("not-patch-list", "it is not a list of patches"))
    if not row:
        # dsh takes a file that has only comments for a mistake.
        if patches is None and rest.strip() and rest != old:
            return rest + "[]\n"
        return rest
    if row in old:
        return old
    if patches is None:
        if rest and not rest.endswith("\n"):
            rest += "\n"
        return f"{rest}- {row}\n"
    start = patches.start_mark.index
    if patches.flow_style:
        return f"{rest[: start + 1]}{row}, {rest[start + 1 :]}"
    return f"{rest[:start]}- {row}\n{' ' * patches.start_mark.column}{rest[start:]}"


HOST = Dsh()
