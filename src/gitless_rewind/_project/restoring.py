"""Opening every workspace that a restore concerns. A session's own workspace leads, wherever the command is run."""

from __future__ import annotations

import os
from contextlib import ExitStack, closing

from .._engine import Engine
from .._locate import has_history
from .._model.forks import ConversationForker
from .._model.plans import Plan
from .._model.restores import Restore
from .._restore.execute import carry_out
from .._restore.intent import leading_workspace
from .._restore.places import plan_everywhere
from .._restore.taking_back import as_revert
from .._transactions.view import View
from .._transactions.write import Write
from . import access


class _NotLockedError(Exception):
    """The plan has turned out to need one more workspace, whose root is the argument."""


def preview(engine: Engine, request: Restore) -> Plan:
    root, request = _leader(engine, request)
    with ExitStack() as stack:

        def open_place(root: str) -> View:
            return stack.enter_context(access.reading(_engine_for(engine, root, stack)))

        leader = _engine_for(engine, root, stack)
        return access.read(
            leader, lambda view: plan_everywhere(view, request, open_place, engine.store.root).plan
        )


def restore(engine: Engine, request: Restore, digest: str | None, forker: ConversationForker | None) -> Plan:
    engine.recover()
    leader, request = _leader(engine, request)
    roots = {leader}
    while True:
        try:
            return _restore_with_locks(engine, leader, roots, request, digest, forker)
        except _NotLockedError as error:
            roots.add(error.args[0])


def _restore_with_locks(
    engine: Engine,
    leader: str,
    roots: set[str],
    request: Restore,
    digest: str | None,
    forker: ConversationForker | None,
) -> Plan:
    with ExitStack() as stack:
        writes: dict[str, Write] = {}
        for root in sorted(roots):  # always in one order, so that two restores cannot wait for each other
            writes[root] = stack.enter_context(access.writing(_engine_for(engine, root, stack)))

        def open_place(root: str) -> Write:
            if root not in writes:
                raise _NotLockedError(root)
            return writes[root]

        whole = plan_everywhere(writes[leader], request, open_place, engine.store.root)
        return carry_out(writes, whole, digest, forker, engine.check_restore)


def _leader(engine: Engine, request: Restore) -> tuple[str, Restore]:
    """The workspace, and the request as it must be put there."""

    def find(view: View) -> tuple[str, Restore]:
        asked = as_revert(view.log, request) if request.action == "unfork" else request
        home, translated = leading_workspace(view.log, asked)
        if home and has_history(view.store.settings.ledger, os.fsdecode(home)):
            return os.fsdecode(home), translated
        return view.store.root, asked

    return access.read_anywhere(engine, find)


def _engine_for(engine: Engine, root: str, stack: ExitStack) -> Engine:
    return engine if root == engine.store.root else stack.enter_context(closing(engine.beside(root)))
