"""What upkeep says when the disk is too full even for it."""

from __future__ import annotations

import errno

from ..._errors import StorageError
from ..._message import Message

NO_ROOM_HINT = "Delete something else on that disk, or move the ledger to a larger one, then try again."


def is_out_of_room(error: BaseException) -> bool:
    cause = error.__cause__ if isinstance(error, StorageError) else error
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def no_room_error(room: int, *, must_erase: bool) -> StorageError:
    megabytes = room // 10**6 + 1
    if must_erase:
        message = Message(
            "no-room-to-erase",
            "The purged contents are still on disk: rewriting their pack takes about {megabytes} MB of free space.",
            megabytes=megabytes,
        )
    else:
        message = Message(
            "no-room-to-pack",
            "Some unneeded data could not be freed: rewriting its pack takes about {megabytes} MB of free space.",
            megabytes=megabytes,
        )
    return StorageError(message, NO_ROOM_HINT)
