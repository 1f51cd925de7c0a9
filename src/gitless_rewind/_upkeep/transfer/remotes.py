"""Talking to git remotes, through dulwich."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from dulwich.client import GitClient, get_transport_and_path
from dulwich.config import StackedConfig
from dulwich.object_store import ObjectStoreGraphWalker

from ..._errors import RewindError, StorageError
from ..._log.log import LOG_REF
from ..._message import Message
from ..._store.pack import rebuild_index
from ..._text import one_line

PUSHED_REFS = "refs/rewind/from/"


def without_secrets(url: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]*@", "", url) if url.lower().startswith("http") else url


def is_url(place: str) -> bool:
    return re.match(r"[a-zA-Z][\w+.-]+://|[^/\\]{2,}:", place) is not None and not os.path.exists(place)


def without_file_scheme(place: str) -> str:
    return url2pathname(urlsplit(place).path) if place.lower().startswith("file://") else place


def log_roots(refs: dict[str, str]) -> list[str]:
    """A mirror of a store has one log. A remote has one for each store that pushed to it."""
    names = [name for name in refs if name == LOG_REF or re.fullmatch(rf"{PUSHED_REFS}\w+/ledger", name)]
    return sorted({refs[name] for name in names if refs[name]})


@contextmanager
def connection(url: str) -> Iterator[tuple[GitClient, str]]:
    try:
        client, path = get_transport_and_path(url, config=StackedConfig.default())
        try:
            yield client, path
        finally:
            client.close()
    except RewindError:
        raise
    except Exception as error:  # each transport has errors of its own, with no common base
        cause = re.sub(r"(?<=://)[^/@\s]*@", "", str(error)) or type(error).__name__
        hint = "Check that `git ls-remote` reaches it, and that the repository exists."
        raise StorageError(
            Message(
                "transfer-failed",
                "The transfer with {place} failed: {cause}.",
                place=without_secrets(url),
                cause=one_line(cause, 300),
            ),
            hint,
        ) from error


def fetch_logs(url: str, pack_folder: str) -> list[str]:
    """Fetch all logs into one pack, and give their roots."""
    stem = os.path.join(pack_folder, "pack-fetched")
    roots: list[str] = []

    def wants(refs: Any, depth: int | None = None) -> Any:
        roots.extend(log_roots({os.fsdecode(name): oid.decode() for name, oid in refs.items() if oid}))
        return [root.encode() for root in roots]

    with connection(url) as (client, path), open(stem + ".pack", "wb") as pack:
        client.fetch_pack(os.fsencode(path), wants, ObjectStoreGraphWalker([], lambda _: []), pack.write)
    if roots and not rebuild_index(stem, algorithm_of(roots[0])):
        raise StorageError(
            Message(
                "bad-pack-received", "What {place} sent is not a sound pack.", place=without_secrets(url)
            ),
            "Try again.",
        )
    return roots


def algorithm_of(oid: str) -> str:
    return "sha256" if len(oid) == 64 else "sha1"
