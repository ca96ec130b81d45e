"""Word an error for logs and alerts: its cause and remedy, and never a row that it may quote."""

import dis
import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hearthline.errors import Refusal, Unreachable
from hearthline.warehouse.connection import sqlstate

KILLED = (
    "The run was stopped or killed, perhaps for lack of memory, or its machine went down. "
    "Run it again."
)
DISK_FULL_CODE = "53100"
UNTRANSLATABLE_CODE = "22P05"
# Postgres stops when it can't write the next 16 MB segment of its log.
LEAST_FREE_BYTES = 16 << 20
# Python words these itself, from names in the code and never from values.
_NAMING_ONLY_CODE = (NameError, UnboundLocalError, AttributeError, ZeroDivisionError)


def describe(error: BaseException | None, home: Path | None = None) -> str:
    """What went wrong. An `error` of None means that the process was killed.

    A full disk can kill a process or the embedded Postgres with no error that says so. Given the
    `home` folder, this looks at its free space too.
    """
    if isinstance(error, Refusal):
        return str(error)
    if disk := full_disk(error, home):
        return disk
    if error is None:
        return KILLED
    if isinstance(error, Unreachable):
        return str(error)
    if sqlstate(error) == UNTRANSLATABLE_CODE:
        return (
            "The delivery has a character that the database's encoding lacks. Restore a backup "
            "into a database created with ENCODING 'UTF8', and run it again there."
        )
    kind = type(error).__name__
    if isinstance(error, OSError) and error.errno:
        return f"{kind}: {os.strerror(error.errno)}. Mend that and run it again."
    if isinstance(error, MemoryError) or kind == "OutOfMemoryException":
        return "Memory ran out. Raise the setting memory_gb or shards, and run it again."
    if kind == "OperationalError":  # its name in every database driver
        return f"The database failed or went away ({kind}). Run it again once it is back."
    said = f": {str(error).rstrip('.')}" if str(error) and _is_our_own(error) else ""
    return f"An unexpected {kind} was raised{said}. Its traceback is in the task's log."


def full_disk(error: BaseException | None, home: Path | None = None) -> str | None:
    """The message for a full disk, if that caused the error or the home folder's disk is full."""
    disk = next(filter(None, map(_disk_of, _with_causes(error))), None)
    with suppress(OSError):
        if not disk and home and shutil.disk_usage(home).free < LEAST_FREE_BYTES:
            disk = f"the one that holds {home}"
    return disk and f"A disk is full: {disk}. Free some space there, and run it again."


def _disk_of(error: BaseException) -> str | None:
    if sqlstate(error) == DISK_FULL_CODE:
        return "the one that holds the database"
    # DuckDB stops spilling at 90% of the free space, and calls that being out of memory.
    if "max_temp_directory_size" in str(error):
        return "the one that holds the home folder, where a task spills what exceeds memory_gb"
    # DuckDB and Arrow keep only the text of an error that passes through them.
    if any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT)):
        return "the one that holds the home folder, the temporary folder or the database"
    return None


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those behind it, since cleaning up after a full disk often fails too."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        yield error
        seen.append(error)
        error = error.__cause__ or error.__context__


def _is_our_own(error: BaseException) -> bool:
    """Whether hearthline wrote the message, in a `raise` or an `assert`.

    The innermost frame alone doesn't tell: `int(cell)` or `rows[line]` fails in our frame too,
    with a message that quotes its value.
    """
    innermost = error.__traceback__
    while innermost and innermost.tb_next:
        innermost = innermost.tb_next
    if not innermost:
        return False
    frame = innermost.tb_frame
    if not frame.f_globals.get("__name__", "").startswith("hearthline"):
        return False
    operation = dis.opname[frame.f_code.co_code[innermost.tb_lasti]]
    return operation == "RAISE_VARARGS" or type(error) in _NAMING_ONLY_CODE
