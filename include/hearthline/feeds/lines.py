"""Columns of lines under each kind of `identifiers`, so that no phone number is stored."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds.cells import Cells
from hearthline.feeds.keys import line_keys
from hearthline.feeds.pseudonyms import NAME, NATIONAL, NUMBER, Hasher, e164, hasher, phone_like
from hearthline.feeds.texts import lengths, map_distinct, mask, matching, present, without

_WITHHELD = "(?i)anonymous|withheld|private|restricted|unknown|unavailable|hidden"
_SAMPLE = 2000


def keys(cells: Cells, name: str) -> np.ndarray:
    """The keys of a field that must hold a line."""
    found, kinds = _keys(cells, name, cells.require(name, cells.identifier(name)))
    _require_numbers(cells, name, kinds)
    return found


def parties(cells: Cells, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A party to calls: its keys, where it is a service or withheld, and where it is empty."""
    texts = cells.identifier(name)
    empty = ~present(texts)
    texts = without(texts, matching(texts, _WITHHELD, among=lengths(texts) <= 11))
    found, kinds = _keys(cells, name, texts)
    _require_numbers(cells, name, np.where(kinds == NAME, NUMBER, kinds))
    return found, (kinds == NAME) | ~present(texts), empty


def stored_lines(cells: Cells) -> pa.Array:
    """The subscribers' lines as they are published."""
    texts = cells.require("line", cells.identifier("line"))
    if cells.plan.layout.identifiers == "phone":
        stored, kinds = _hasher(cells).pseudonyms(texts)
        _require_numbers(cells, "line", kinds)
        return stored
    if cells.plan.layout.identifiers == "hashed":
        _refuse_numbers(cells, "line", texts)
        # Short hashes are now and then all digits. Among long ones, such a line is a number.
        strays = phone_like(texts) if np.median(lengths(texts)) > 15 else _international(texts)
        cells.reject(strays, "line is a phone number among hashes")
    cells.reject(lengths(texts) > 256, "line is longer than 256 bytes")
    cells.reject(mask(pc.match_substring(texts, "\x00")), "line holds a NUL")
    return texts


def masked(cells: Cells, name: str, texts: pa.Array) -> pa.Array:
    """Another stored column, such as the account, which may be a phone number too."""
    layout = cells.plan.layout
    texts = pc.replace_substring(texts, "\x00", "")
    if layout.identifiers == "opaque" or name in layout.not_phone_numbers:
        return texts
    like = phone_like(texts)
    if not like.any():
        return texts
    if layout.identifiers == "hashed":
        named = re.search("msisdn|phone|mobile|^tel", name)
        if named or _international(texts).any():
            raise cells.refusal(
                f"{name} holds phone numbers",
                f'identifiers = "phone" to hash them, or not_phone_numbers = ["{name}"],',
            )
        return texts
    if name not in cells.habits:
        cells.habits[name] = _holds_numbers(cells, texts, like)
    hidden = like if cells.habits[name] else _international(texts)
    pseudonym = _hasher(cells).pseudonym
    return pc.coalesce(map_distinct(without(texts, ~hidden), lambda t: pseudonym(t)[0]), texts)


def _holds_numbers(cells: Cells, texts: pa.Array, like: np.ndarray) -> bool:
    """Digits are phone numbers if most are in the numbering plan, or any is its row's own line."""
    region = cells.plan.layout.phone_region
    values, lines = (
        [e164(text or "", region) for text in column.filter(like)[:_SAMPLE].to_pylist()]
        for column in (texts, cells.identifier("line"))
    )
    own = any(value and value == line for value, line in zip(values, lines, strict=True))
    return own or sum(value[1] for value in values if value) > 0.8 * len(values)


def _keys(cells: Cells, name: str, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    if cells.plan.layout.identifiers == "phone":
        return _hasher(cells).keys(texts)
    if cells.plan.layout.identifiers == "hashed":
        _refuse_numbers(cells, name, texts)
    return line_keys(texts), np.full(len(texts), NUMBER, np.int8)


def _hasher(cells: Cells) -> Hasher:
    return hasher(cells.plan.settings, cells.plan.layout.phone_region)


def _international(texts: pa.Array) -> np.ndarray:
    plus = mask(pc.starts_with(texts, "+"))
    return plus & phone_like(texts) if plus.any() else plus


def _refuse_numbers(cells: Cells, name: str, texts: pa.Array) -> None:
    sample = texts.take(np.arange(0, len(texts), len(texts) // _SAMPLE + 1))
    enough = cells.first or len(texts) >= _SAMPLE
    if enough and phone_like(sample).sum() > present(sample).sum() / 2:
        raise Refusal(
            f"The {cells.plan.layout.feed} feed ({cells.plan.name}) has raw phone numbers as "
            f"{name}. Set HEARTHLINE_IDENTIFIERS=phone and HEARTHLINE_HASH_KEY to have them "
            "hashed, or HEARTHLINE_IDENTIFIERS=opaque if they are not phone numbers."
        )


def _require_numbers(cells: Cells, name: str, kinds: np.ndarray) -> None:
    national = kinds == NATIONAL
    if cells.first and national.sum() > len(kinds) / 2:
        raise Refusal(
            f"{cells.plan.name}: {name} has numbers without a country code. "
            "Set HEARTHLINE_PHONE_REGION to their country, for example MX."
        )
    cells.reject(national, f"{name} has no country code; set `phone_region`")
    cells.reject(kinds == NAME, f"{name} is not a phone number, though `identifiers` says so")
