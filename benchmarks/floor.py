"""A stand-in for the resident process, which shows the least that a resident turn can take: `floor.py ROOT FILE...`

The real `rewind` command talks to it. It stores the files that it was told of, and writes a checkpoint's three refs, as
durably as rewind does. It lists no folder, builds no tree, and has no lock, settings, log, sessions or reserve.
"""

import os
import sys
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from gitless_rewind import Settings
from gitless_rewind._daemon import wire
from gitless_rewind._store.batch import Batch
from gitless_rewind._store.packing import BLOB
from gitless_rewind._store.refs import LOG_REF
from gitless_rewind._store.store import Store
from gitless_rewind._system.local_socket import Listener


def store_files(store: Store, files: list[Path], turn: int) -> None:
    batch = Batch(store.objects)
    ids = [batch.put(BLOB, file.read_bytes()) for file in files]
    refs = dict.fromkeys((LOG_REF, f"refs/turns/bench/{turn}", "refs/heads/bench"), ids[0])
    with store.refs.drafted(refs):
        batch.publish()
        for name, oid in refs.items():
            store.refs.write(name, oid)
            store.refs.flush(name)


def serve(root: str, names: list[str]) -> None:
    store = Store(Settings.load(), root)
    store.create()
    os.makedirs(wire.folder(store.settings.ledger))
    listener = Listener(wire.socket_path(store.settings.ledger))
    for turn in count():
        with suppress(TimeoutError), closing(listener.accept(60)) as connection:
            wire.receive(connection)
            wire.send(connection, wire.READY, b"10")
            wire.receive(connection)
            store_files(store, [Path(root, name) for name in names], turn)
            wire.send(connection, wire.DONE, b"0", b'{"tree": null}', b"")


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2:])
