"""A folder for compiled code where Numba has none: a read-only install, and a user with no home."""

import os
import tempfile
from pathlib import Path


def provide_cache_folder() -> None:
    """Numba refuses to import a cached function unless it can write to one of these places."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("HOME", "")
    places = (Path(__file__).parent, user_cache)
    if os.environ.get("NUMBA_CACHE_DIR") or any(os.access(place, os.W_OK) for place in places):
        return
    folder = Path(tempfile.gettempdir()) / f"hearthline-numba-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    # What is cached there gets executed, so a folder that someone else prepared won't do.
    is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
    os.environ["NUMBA_CACHE_DIR"] = str(folder) if is_private else tempfile.mkdtemp()
