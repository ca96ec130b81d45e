"""From a line as someone types it to the line as it is stored."""

import numpy as np
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.feeds.pseudonyms import as_stored, key_check
from hearthline.settings import Settings
from hearthline.warehouse import deliveries
from hearthline.warehouse.connection import Postgres


def identify(pg: Postgres, settings: Settings, typed: str) -> tuple[int, list[str]]:
    """The line's signed key, and the ways in which it may be stored: a hex digest has two."""
    used = {delivery.key_check for delivery in deliveries.where(pg, deliveries.ARE_PUBLISHED)} - {
        None
    }
    stored = as_stored(typed, settings)
    if not stored:
        raise Refusal("The line is empty. Give it as the subscribers feed does.")
    # Under other settings a number would silently name nobody. A hash needs no key.
    if used and key_check(settings) not in used and len(typed.strip()) != 64:
        raise Refusal(
            "The stored lines were hashed under another key. "
            "Set HEARTHLINE_IDENTIFIERS and HEARTHLINE_HASH_KEY as they are for the monthly runs."
        )
    spellings = list(dict.fromkeys([stored, stored.lower(), stored.upper()]))
    keys = line_keys(pa.array(spellings)).view(np.int64).tolist()
    return keys[0], [text for text, key in zip(spellings, keys, strict=True) if key == keys[0]]
