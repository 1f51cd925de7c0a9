"""The parts of upkeep that commands use without a workspace."""

from .._upkeep.results import LOST_CHECKPOINT, Check, Collection, Problem, Purge, StoreSummary
from .._upkeep.stores import list_stores, remove_orphan
from .._upkeep.transfer.remotes import is_url

__all__ = [
    "LOST_CHECKPOINT",
    "Check",
    "Collection",
    "Problem",
    "Purge",
    "StoreSummary",
    "is_url",
    "list_stores",
    "remove_orphan",
]
