"""What is made once per user and shared by all homes."""

import shutil
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from hearthline.errors import Refusal
from hearthline.local.locks import holding


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache folder of this name, filled on first use. An interrupted filling starts afresh."""
    folder = user_cache_path("hearthline") / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with holding(folder.parent / f"{name}.lock"):
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                complete.touch()
    except OSError as error:
        raise Refusal(
            f"Cannot write {folder}: {error.strerror}. Set XDG_CACHE_HOME to a writable folder."
        ) from None
    return folder
