"""Turn phone numbers into pseudonyms: the HMAC-SHA256 of their E.164 form."""

import hashlib
import hmac
import re
import threading
import unicodedata
from functools import lru_cache

import numpy as np
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.feeds.phone_numbers import PHONE_LIKE, SURELY_A_PHONE, e164, former_spellings
from hearthline.feeds.texts import keyword, map_distinct
from hearthline.settings.feeds import ReadingSettings

# What a line's text turns out to be.
NUMBER, NAME, NATIONAL = 0, 1, 2

_DIGEST = re.compile(r"[0-9a-fA-F]{64}")


class Hasher:
    """Turns numbers into pseudonyms, and remembers the keys of those that it has seen.

    A number that is `barred` under a former spelling keeps that spelling's pseudonym. With
    `all_formers`, `respelled` also lists the former spellings that are not barred.
    """

    def __init__(
        self, key: str, region: str | None, barred: frozenset[int], all_formers: bool
    ) -> None:
        self._hmac, self.region = hmac.new(key.encode(), digestmod="sha256"), region
        self._all_formers = all_formers
        self._barred = np.fromiter(barred, np.uint64, len(barred))
        self.respelled: dict[int, int] = {}  # the present key of each such barred key
        self._lock = threading.Lock()
        # Sorted keys of texts as they were written; their pseudonyms' keys; their kinds.
        self._seen = np.zeros(1, np.uint64), np.zeros(1, np.uint64), np.full(1, NAME, np.int8)

    def pseudonym(self, text: str) -> tuple[str, int]:
        """The stored text, and whether it stands for a NUMBER, a NAME or a NATIONAL number.

        A name is a short code or a sender's name. A national number needs a region to be read.
        """
        if len(text) == 64 and _DIGEST.fullmatch(text):
            return text.lower(), NUMBER
        if number := e164(text, self.region):
            return self._digest(number[0]), NUMBER
        national = not self.region and re.fullmatch(PHONE_LIKE, text) and "+" not in text
        return self._digest(keyword(text)), NATIONAL if national else NAME

    def former_lines(self, text: str) -> list[str]:
        """What the first release may have stored for this number, other than its pseudonym."""
        spellings = sorted(former_spellings(text, self.region))
        return [*map(self._digest, spellings), *_left_unhashed(text)]

    def pseudonyms(self, texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
        written = texts.to_pylist()
        found = [self.pseudonym(text) if text else (None, NAME) for text in written]
        stored, kinds = [text for text, _ in found], np.array([kind for _, kind in found], np.int8)
        looking = self._all_formers or len(self._barred)
        numbers = np.flatnonzero(kinds == NUMBER).tolist() if looking else []
        if formers := [(row, line) for row in numbers for line in self.former_lines(written[row])]:
            keys = line_keys(pa.array([line for _, line in formers]))
            present = line_keys(pa.array(stored, pa.string()))
            barred = np.isin(keys, self._barred)
            for at in np.flatnonzero(barred | self._all_formers):
                row, line = formers[at]
                if keys[at] != present[row]:
                    self.respelled[int(keys[at])] = int(present[row])
                    stored[row] = line if barred[at] else stored[row]
        return pa.array(stored, pa.string()), kinds

    def _digest(self, text: str) -> str:
        digest = self._hmac.copy()
        digest.update(text.encode())
        return digest.hexdigest()

    def keys(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the pseudonyms, and their kinds. Each distinct text is hashed once."""
        distinct, rows, back = np.unique(line_keys(texts), return_index=True, return_inverse=True)
        with self._lock:
            written = self._seen[0]
            at = np.searchsorted(written, distinct)
            new = written[np.minimum(at, len(written) - 1)] != distinct
            if new.any():
                stored, kinds = self.pseudonyms(texts.take(rows[new]))
                self._seen = (
                    np.insert(written, at[new], distinct[new]),
                    np.insert(self._seen[1], at[new], line_keys(stored)),
                    np.insert(self._seen[2], at[new], kinds),
                )
            at += np.cumsum(new) - new
            return self._seen[1][at][back], self._seen[2][at][back]


def _left_unhashed(text: str) -> list[str]:
    """The first release took a SIP address, or a number with a filler, for a hash."""
    return [text] if not text[-1].isdigit() or "@" in text else []


def hasher(
    settings: ReadingSettings,
    region: str | None,
    barred: frozenset[int] = frozenset(),
    all_formers: bool = False,
) -> Hasher:
    assert settings.hash_key
    return _shared_hasher(settings.hash_key.get_secret_value(), region, barred, all_formers)


_shared_hasher = lru_cache(maxsize=2)(Hasher)


def as_stored(text: str, settings: ReadingSettings) -> str:
    """A line as someone types it, as it is stored. Compare lines by their `line_keys`."""
    text = unicodedata.normalize("NFC", text.strip())
    if not settings.hashes_numbers:
        is_number = re.fullmatch(PHONE_LIKE, text) and re.fullmatch(SURELY_A_PHONE, text)
        if settings.identifiers == "hashed" and is_number:
            raise Refusal("Lines arrive hashed here. Give the line's hash, not its phone number.")
        return text
    stored, kind = _hasher_for_typing(settings).pseudonym(text)
    if kind == NATIONAL:
        raise Refusal("That number has no country code. Write it with one, starting with +.")
    return stored if kind == NUMBER else text


def formerly_stored(text: str, settings: ReadingSettings) -> list[str]:
    """The other lines under which months from the first release may hold a typed number."""
    text = text.strip()
    if not (settings.hashes_numbers and text):
        return _left_unhashed(text) if re.fullmatch(PHONE_LIKE, text) else []
    lines = _hasher_for_typing(settings).former_lines(text)
    return [line for line in lines if line.lower() != as_stored(text, settings).lower()]


def _hasher_for_typing(settings: ReadingSettings) -> Hasher:
    options = [*settings.feeds.values(), *settings.layouts.values()]
    regions = [settings.phone_region, *(each.phone_region for each in options)]
    return hasher(settings, next(filter(None, regions), None))


def person_keys(persons: pa.Array, settings: ReadingSettings) -> pa.Array:
    """The first 64 bits of each person's HMAC-SHA256, under the hash key if one is set."""
    key = settings.hash_key.get_secret_value().encode() if settings.hash_key else b""

    def digest(text: str) -> int:
        return int.from_bytes(hmac.digest(key, f"person:{text}".encode(), "sha256")[:8])

    return map_distinct(persons, digest, pa.uint64())


def key_check(settings: ReadingSettings) -> str | None:
    """A fingerprint that changes with the hash key, and is slow to test guesses against."""
    if not (settings.hashes_numbers and settings.hash_key):
        return None
    key = settings.hash_key.get_secret_value().encode()
    return hashlib.pbkdf2_hmac("sha256", key, b"hearthline key check", 100_000, 6).hex()
