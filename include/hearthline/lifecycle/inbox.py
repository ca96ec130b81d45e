"""A month's folder in the inbox, and whether it has changed."""

import hashlib
import json
from datetime import date
from pathlib import Path
from typing import Any

from hearthline.feeds.listing import listing
from hearthline.settings import Settings


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


def folder_of(settings: Settings, month: date) -> Path:
    return settings.inbox / f"{month:%Y-%m}"


def inbox_state(settings: Settings, month: date) -> str:
    """Changes when the month's files do, or the way they are to be read."""
    return digest(listing(folder_of(settings, month)), settings.of_reading())
