"""Phone numbers as keyed hashes of their E.164 form."""

import hashlib
import hmac
import re
import threading
import unicodedata
from functools import lru_cache

import numpy as np
import phonenumbers
import pyarrow as pa
from phonenumbers import ValidationResult

from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.feeds.texts import keyword, lengths, map_distinct, matching
from hearthline.settings.feeds import ReadingSettings

# What a line's text turns out to be.
NUMBER, NAME, NATIONAL = 0, 1, 2

_PHONE_LIKE = r"(?:tel:|')?[ (]*\+?(?:[ ()./-]*[0-9]){7,15}[ )]*"
_DIGEST = re.compile(r"[0-9a-fA-F]{64}")


def phone_like(texts: pa.Array) -> np.ndarray:
    """Which texts are 7 to 15 digits, give or take phone punctuation."""
    sizes = lengths(texts)
    return matching(texts, _PHONE_LIKE, among=(sizes >= 7) & (sizes < 32))


def e164(text: str, region: str | None) -> tuple[str, bool] | None:
    """A number's E.164 form, and whether its country's plan holds it. None if it has none."""
    if not (text.isascii() and text[1:].isdigit() and text[0] in "+0123456789"):
        text = re.sub(r"^tel:|^'|[\s()./\u2010-\u2015-]", "", unicodedata.normalize("NFKC", text))
        if not re.fullmatch(r"\+?[0-9]+", text):
            return None
    if not 7 <= len(text.lstrip("+")) <= 17:
        return None
    # Parsing is slow, and a numbering plan's prefixes never reach the last digits. So one number
    # is parsed for all that differ only there.
    end = 5 if len(text) >= 10 else 3
    found = _parse(text[:-end] + "5" * end, region)
    return (found[0][:-end] + text[-end:], found[1]) if found else None


@lru_cache(maxsize=1 << 18)
def _parse(text: str, region: str | None) -> tuple[str, bool] | None:
    """Read digits as they are dialled in the region, or else as an international number."""
    abroad = "+" + text.removeprefix("+").removeprefix("00")
    readings = []
    for spelling in dict.fromkeys([text, abroad]):
        try:
            number = phonenumbers.parse(spelling, region)
        except phonenumbers.NumberParseException:
            continue
        form = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        if phonenumbers.is_valid_number(number):
            return form, True
        possible = (
            phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE
        )
        # Outside the plan, bare digits pass for international only if too many to be national.
        long = len(text) > 10
        if text.startswith("+") or (possible and (spelling == text or long)):
            readings.append(form)
            if not long:
                break
    return (readings[0], False) if readings else None


class Hasher:
    """Turns numbers into pseudonyms, and remembers the keys of those that it has seen."""

    def __init__(self, key: str, region: str | None) -> None:
        self._hmac, self.region = hmac.new(key.encode(), digestmod="sha256"), region
        self._lock = threading.Lock()
        # Sorted keys of texts as they were written; their pseudonyms' keys; their kinds.
        self._seen = np.zeros(1, np.uint64), np.zeros(1, np.uint64), np.full(1, NAME, np.int8)

    def pseudonym(self, text: str) -> tuple[str, int]:
        """The stored text, and whether it stands for a NUMBER, a NAME or a NATIONAL number.

        A name is a short code or a sender's name. A national number needs a region to be read.
        """
        if len(text) == 64 and _DIGEST.fullmatch(text):
            return text.lower(), NUMBER
        number = e164(text, self.region)
        digest = self._hmac.copy()
        digest.update((number[0] if number else keyword(text)).encode())
        if number:
            return digest.hexdigest(), NUMBER
        national = not self.region and re.fullmatch(_PHONE_LIKE, text) and "+" not in text
        return digest.hexdigest(), NATIONAL if national else NAME

    def pseudonyms(self, texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
        found = [self.pseudonym(text) if text else (None, NAME) for text in texts.to_pylist()]
        kinds = np.array([kind for _, kind in found], np.int8)
        return pa.array([text for text, _ in found], pa.string()), kinds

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


def hasher(settings: ReadingSettings, region: str | None) -> Hasher:
    assert settings.hash_key
    return _shared_hasher(settings.hash_key.get_secret_value(), region)


_shared_hasher = lru_cache(maxsize=2)(Hasher)


def as_stored(text: str, settings: ReadingSettings) -> str:
    """A line as someone types it, as it is stored. Compare lines by their `line_keys`."""
    text = unicodedata.normalize("NFC", text.strip())
    if not settings.hashes_numbers:
        if settings.identifiers == "hashed" and "+" in text and re.fullmatch(_PHONE_LIKE, text):
            raise Refusal("Lines arrive hashed here. Give the line's hash, not its phone number.")
        return text
    options = [*settings.feeds.values(), *settings.layouts.values()]
    regions = [settings.phone_region, *(each.phone_region for each in options)]
    stored, kind = hasher(settings, next(filter(None, regions), None)).pseudonym(text)
    if kind == NATIONAL:
        raise Refusal("That number has no country code. Write it with one, starting with +.")
    return stored if kind == NUMBER else text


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
