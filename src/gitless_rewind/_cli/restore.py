"""Commands that change the workspace. Their options and their work are in `_commands/restore.py`."""

from .._commands.restore import REDO, RESTORE, REVERT, UNDO
from .declared import click_command

restore = click_command(RESTORE)
undo = click_command(UNDO)
redo = click_command(REDO)
revert = click_command(REVERT)
