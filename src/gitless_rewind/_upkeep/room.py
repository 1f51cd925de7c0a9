"""What upkeep says when the disk is too full even for it."""

from __future__ import annotations

import errno

from .._errors import StorageError

NO_ROOM_HINT = "Delete something else on that disk, or move the ledger to a larger one, then try again."


def is_out_of_room(error: BaseException) -> bool:
    cause = error.__cause__ if isinstance(error, StorageError) else error
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def no_room_error(room: int, *, must_erase: bool) -> StorageError:
    outcome = "The history was revised, but its old contents are still on disk"
    if not must_erase:
        outcome = "Some unneeded data could not be freed"
    megabytes = room // 10**6 + 1
    return StorageError(
        f"{outcome}: rewriting a pack takes about {megabytes} MB of free space.", NO_ROOM_HINT
    )
