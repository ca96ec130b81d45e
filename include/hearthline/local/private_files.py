"""Generated passwords and keys, in files that only their owner can read."""

import json
import secrets
from base64 import urlsafe_b64encode
from pathlib import Path


def stored_secrets(path: Path, *names: str) -> dict[str, str]:
    """A random secret for each name, made on the first call and read from `path` after that."""
    path.touch(mode=0o600)
    if not path.stat().st_size:
        made = {name: urlsafe_b64encode(secrets.token_bytes(32)).decode() for name in names}
        path.write_text(json.dumps(made))
    return json.loads(path.read_text())
