"""A delivery's files, cheaply: this module imports nothing heavy."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from hearthline.errors import Refusal


def listing(folder: Path) -> list[tuple[str, int, int]]:
    """Each file's name, size and time of change in nanoseconds. A missing folder has none."""
    return [(name, *stamp(folder / name)) for name in file_names(folder)]


def file_names(folder: Path) -> list[str]:
    """The names of the files in a folder and below it, in order."""
    found = []
    for parent, _, names in os.walk(folder, onerror=_refuse, followlinks=True):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += [prefix + name for name in names]
    return sorted(found)


def stamp(path: Path) -> tuple[int, int]:
    """A file's size and time of change; zeros for one that is gone."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def _refuse(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise Refusal(f"Cannot list {error.filename}: {error.strerror}. Let this user read it.")
