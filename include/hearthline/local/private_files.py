"""Files that only their owner can read: generated passwords and keys, and exports."""

import json
import os
import secrets
import tempfile
from base64 import urlsafe_b64encode
from pathlib import Path


def stored_secrets(path: Path, *names: str) -> dict[str, str]:
    """A random secret for each name, made on the first call and read from `path` after that."""
    path.touch(mode=0o600)
    if not path.stat().st_size:
        made = {name: urlsafe_b64encode(secrets.token_bytes(32)).decode() for name in names}
        path.write_text(json.dumps(made))
    return json.loads(path.read_text())


def write_private(path: Path, text: str) -> None:
    """Write a file whole or not at all. It is private even if it replaces one that wasn't."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".hearthline-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
