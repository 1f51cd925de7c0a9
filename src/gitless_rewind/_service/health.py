"""What `doctor` must tell of the histories in a ledger."""

from __future__ import annotations

from collections.abc import Iterator

from .._debug import suppress
from .._errors import RewindError
from .._queries.notices import recording_notices
from .._queries.unprotected import reserve_notices
from .._settings import Settings
from .._upkeep.gc.collect import quota_notices
from .._upkeep.stores import list_stores
from .._workspace import Workspace


def history_notices(settings: Settings, project: str | None, seconds: float) -> Iterator[tuple[str, str]]:
    """Each notice with its workspace: recent gaps, files that have no copy, and unmet quotas."""
    roots = {summary.workspace for summary in list_stores(settings) if not summary.orphan}
    for root in sorted(filter(None, roots | {project})):
        for notice in _notices(root, settings, seconds):
            yield root, notice


def _notices(root: str, settings: Settings, seconds: float) -> list[str]:
    with suppress(RewindError), Workspace(root, settings) as workspace:
        return workspace._read(
            lambda view: [*recording_notices(view, seconds), *quota_notices(view), *reserve_notices(view)]
        )
    return []
