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

from hearthline.errors import Refusal
from hearthline.feeds.keys import line_keys
from hearthline.feeds.texts import keyword, lengths, matching
from hearthline.settings.feeds import ReadingSettings

# What a line's text turns out to be.
NUMBER, NAME, NATIONAL = 0, 1, 2

_PHONE_LIKE = r"(?:tel:|')?[ (]*\+?(?:[ ()./-]*[0-9]){7,15}[ )]*"
_DIGEST = re.compile(r"[0-9a-fA-F]{64}")
_SUBSCRIBER_DIGITS = 4  # numbering plans never look at a number's last digits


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
    found = _range_in_e164(text[:-_SUBSCRIBER_DIGITS], region)
    return (found[0] + text[-_SUBSCRIBER_DIGITS:], found[1]) if found else None


@lru_cache(maxsize=1 << 18)
def _range_in_e164(start: str, region: str | None) -> tuple[str, bool] | None:
    """Parsing is slow, so one number is parsed for all that differ only in their last digits."""
    text = start + "5" * _SUBSCRIBER_DIGITS
    abroad = "+" + text.removeprefix("+").removeprefix("00")
    readings = []
    for spelling in dict.fromkeys([text, abroad]):
        try:
            number = phonenumbers.parse(spelling, region)
        except phonenumbers.NumberParseException:
            continue
        valid = phonenumbers.is_valid_number(number)
        possible = phonenumbers.is_possible_number_with_reason(number) == 0
        # Bare digits pass for an international number only if they are too many for a national one.
        stated = spelling == text or text.startswith("00")
        if valid or text.startswith("+") or (possible and (stated or len(text) > 10)):
            form = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
            readings.append((form[:-_SUBSCRIBER_DIGITS], valid))
    return max(readings, key=lambda reading: reading[1], default=None)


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
        return text
    options = [*settings.feeds.values(), *settings.layouts.values()]
    regions = [settings.phone_region, *(each.phone_region for each in options)]
    stored, kind = hasher(settings, next(filter(None, regions), None)).pseudonym(text)
    if kind == NATIONAL:
        raise Refusal("That number has no country code. Write it with one, starting with +.")
    return stored if kind == NUMBER else text


def key_check(settings: ReadingSettings) -> str | None:
    """A fingerprint that changes with the hash key, and is slow to test guesses against."""
    if not (settings.hashes_numbers and settings.hash_key):
        return None
    key = settings.hash_key.get_secret_value().encode()
    return hashlib.pbkdf2_hmac("sha256", key, b"hearthline key check", 100_000, 6).hex()
