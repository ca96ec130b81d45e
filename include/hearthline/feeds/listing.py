"""A delivery's files, and the limits on them. This module imports nothing heavy."""

import hashlib
import os
from fnmatch import fnmatchcase
from pathlib import Path

from hearthline.errors import Refusal
from hearthline.feeds.names import hide_lines

# Each limit is several times what a national operator delivers.
MOST_FILES = 200_000
MOST_BYTES = 2 * 10**12
MOST_DEPTH = 32


def listing(folder: Path) -> list[tuple[str, int, int]]:
    """Each file's name, size and time of change in nanoseconds. A missing folder has none."""
    return [(name, *stamp(folder / name)) for name in file_names(folder)]


def file_names(folder: Path) -> list[str]:
    """The names of the files in a folder and below it, in order. Links are followed."""
    found: list[str] = []
    waiting: list[tuple[str, tuple[Path, ...]]] = [("", ())]
    folders = 0
    while waiting:
        prefix, above = waiting.pop()
        real, shown = (folder / prefix).resolve(), folder / hide_lines(prefix)
        if any(parent.is_relative_to(real) for parent in above):
            raise Refusal(f"{shown} is a link to a folder that holds it. Remove the link.")
        if len(above) > MOST_DEPTH:
            raise Refusal(f"{folder} has folders over {MOST_DEPTH} deep. Move their files up.")
        try:
            with os.scandir(real) as entries:
                for entry in entries:
                    if os.path.isdir(entry):  # noqa: PTH112 (false for a link to itself)
                        waiting.append((f"{prefix}{entry.name}/", (*above, real)))
                        folders += 1
                    else:
                        found.append(prefix + entry.name)
                    if max(len(found), folders) > MOST_FILES:
                        raise Refusal(
                            f"{folder} holds over {MOST_FILES:,} files or folders, which is the "
                            "limit. Join them."
                        )
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise Refusal(
                f"Cannot list {shown}: {error.strerror}. Let this user read it."
            ) from None
    return sorted(found)


def refuse_large_delivery(folder: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise Refusal(
            f"{folder} holds {size / 1e9:,.0f} GB, and the limits are {MOST_FILES:,} files and "
            f"{MOST_BYTES / 1e9:,.0f} GB. Compress the files."
        )


def stamp(path: Path) -> tuple[int, int]:
    """A file's size and time of change; zeros for one that is gone."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def checksum_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
