"""Writing a checkpoint into an empty folder."""

from __future__ import annotations

import os
from functools import partial

from .._errors import RefusedError
from .._state.entries import State, is_unknown
from .._transaction import Transaction
from .apply import Applier
from .guard import Guard


def export(transaction: Transaction, state: State, folder: str) -> None:
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise RefusedError(
            f"{folder} exists and is not an empty folder.", "Give a new folder, or an empty one."
        )
    steps = [step for step in transaction.states.differences(State(), state) if not is_unknown(step.after)]
    os.makedirs(folder, exist_ok=True)
    store, progress = transaction.store, partial(transaction.listener.progress, "Exporting")
    with Guard(
        os.fsencode(os.path.realpath(folder)), store.settings.ledger, store.objects.algorithm
    ) as guard:
        Applier(guard, transaction.batch, steps, "export", progress, is_durable=False).run()
