"""Turn a line as someone types it, such as a phone number, into its stored text and key."""

import re

import numpy as np
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.feeds.pseudonyms import as_stored, formerly_stored, key_check
from hearthline.settings import Settings
from hearthline.warehouse import deliveries
from hearthline.warehouse.connection import Postgres

# A SIP address may have anything after its number, which would hide a second one.
_TWO_NUMBERS = re.compile(r"\d{7}.*[,;].*\d{7}")


def identify(pg: Postgres, settings: Settings, typed: str) -> tuple[int, list[str]]:
    """The line's signed key, and the ways in which it may be stored: a hex digest has two."""
    used = {each.key_check for each in deliveries.where(pg, deliveries.ARE_PUBLISHED)} - {None}
    stored = as_stored(typed, settings)
    if not stored:
        raise Refusal("The line is empty. Give it as the subscribers feed does.")
    # Under other settings a number would silently name nobody. A hash needs no key.
    if used and key_check(settings) not in used and len(typed.strip()) != 64:
        raise Refusal(
            "The stored lines were hashed under another key. "
            "Set HEARTHLINE_IDENTIFIERS and HEARTHLINE_HASH_KEY as they are for the monthly runs."
        )
    return _spellings(stored)


def identify_everywhere(pg: Postgres, settings: Settings, typed: str) -> dict[int, list[str]]:
    """`identify`, together with the lines under which the first release may have stored it."""
    if settings.hashes_numbers and _TWO_NUMBERS.search(re.sub(r"[\s()./-]", "", typed)):
        raise Refusal("That seems to be several numbers. Give one at a time.")
    former = dict(map(_spellings, formerly_stored(typed, settings)))
    if former and not settings.hashes_numbers:
        return former
    return dict([identify(pg, settings, typed)]) | former


def keys_of(lines: list[str]) -> list[int]:
    """Each stored line's key, signed as the tables hold it."""
    return line_keys(pa.array(lines, pa.string())).view(np.int64).tolist()


def _spellings(stored: str) -> tuple[int, list[str]]:
    spellings = list(dict.fromkeys([stored, stored.lower(), stored.upper()]))
    keys = keys_of(spellings)
    return keys[0], [text for text, key in zip(spellings, keys, strict=True) if key == keys[0]]
