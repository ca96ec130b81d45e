"""Read the columns that hold lines, hashing or refusing phone numbers so that none is stored."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds.cells import Cells
from hearthline.feeds.keys import line_keys
from hearthline.feeds.phone_numbers import PHONE_LIKE, SURELY_A_PHONE, e164
from hearthline.feeds.pseudonyms import NAME, NATIONAL, NUMBER
from hearthline.feeds.schemas import LINE_FIELDS
from hearthline.feeds.texts import (
    lengths,
    map_distinct,
    mask,
    matching,
    present,
    text_buffers,
    without,
)

_WITHHELD = "(?i)anonymous|withheld|private|restricted|unknown|unavailable|hidden"
_SAMPLE = 2000  # values that a column is judged on
# Chosen: phone numbers are valid but for typing mistakes, and customer numbers only by chance.
_VALID_SHARE = 0.8
_NAMED_FOR_NUMBERS = re.compile("msisdn|phone|mobile|^tel")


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
        stored, kinds = cells.plan.hasher().pseudonyms(texts)
        _require_numbers(cells, "line", kinds)
        return stored
    if cells.plan.layout.identifiers == "hashed":
        _refuse_numbers(cells, "line", texts)
        # Short hashes are now and then all digits. Among long ones, such a line is a number.
        usual, like = np.median(lengths(texts)), _phone_like(texts)
        hashes = matching(texts, "[0-9a-fA-F]+", like & (lengths(texts) == usual))
        strays = like & ~hashes if usual > 15 else matching(texts, SURELY_A_PHONE, like)
        cells.reject(strays, "line is a phone number among hashes")
    cells.reject(lengths(texts) > 256, "line is longer than 256 bytes")
    cells.reject(mask(pc.match_substring(texts, "\x00")), "line holds a NUL")
    return texts


def passed_through(cells: Cells, name: str, line: pa.Array) -> pa.Array:
    """A column to publish. The one that `line` is read from is published as the line is."""
    if name in cells.plan.shape.fields and cells.columns_of(name) == cells.columns_of("line"):
        return line
    return masked(cells, name, cells.verbatim(name))


def place(cells: Cells, name: str) -> pa.Array:
    """An antenna, site or area. One that `sql` works out must not be a phone number."""
    texts, layout = _without_nul(cells.identifier(name)), cells.plan.layout
    if (
        name in layout.sql
        and layout.identifiers != "opaque"
        and name not in layout.not_phone_numbers
    ):
        like = _phone_like(texts)
        found = matching(texts, SURELY_A_PHONE, like)
        for line in filter(cells.has, LINE_FIELDS):
            found |= like & mask(pc.equal(texts, cells.identifier(line)))
        if found.any():
            raise cells.refusal(
                f"{name} holds phone numbers", f'not_phone_numbers = ["{name}"], if they are not,'
            )
    return texts


def masked(cells: Cells, name: str, texts: pa.Array) -> pa.Array:
    """Another stored column, such as the account, which may be a phone number too."""
    layout = cells.plan.layout
    texts = _without_nul(texts)
    if layout.identifiers == "opaque" or name in layout.not_phone_numbers:
        return texts
    like = _phone_like(texts)
    if not like.any():
        return texts
    sure, named = matching(texts, SURELY_A_PHONE, like), _NAMED_FOR_NUMBERS.search(name)
    if layout.identifiers == "hashed":
        if named or sure.any():
            raise cells.refusal(
                f"{name} holds phone numbers",
                f'identifiers = "phone" to hash them, or not_phone_numbers = ["{name}"],',
            )
        return texts
    if name not in cells.conventions:
        cells.conventions[name] = named or _holds_numbers(cells, texts, like)
    hidden = like if cells.conventions[name] else sure
    pseudonym = cells.plan.hasher().pseudonym
    return pc.coalesce(map_distinct(without(texts, ~hidden), lambda t: pseudonym(t)[0]), texts)


def _holds_numbers(cells: Cells, texts: pa.Array, like: np.ndarray) -> bool:
    """Digits are phone numbers if most are in the numbering plan, or any is its row's own line."""
    region = cells.plan.layout.phone_region
    values, lines = (
        [e164(text or "", region) for text in column.filter(like)[:_SAMPLE].to_pylist()]
        for column in (texts, cells.identifier("line"))
    )
    own = any(value and value == line for value, line in zip(values, lines, strict=True))
    return own or sum(value[1] for value in values if value) > _VALID_SHARE * len(values)


def _keys(cells: Cells, name: str, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    if cells.plan.layout.identifiers == "phone":
        return cells.plan.hasher().keys(texts)
    if cells.plan.layout.identifiers == "hashed":
        _refuse_numbers(cells, name, texts)
    return line_keys(texts), np.full(len(texts), NUMBER, np.int8)


def _without_nul(texts: pa.Array) -> pa.Array:
    """Postgres can't store that character."""
    return texts if text_buffers(texts)[1].all() else pc.replace_substring(texts, "\x00", "")


def _phone_like(texts: pa.Array) -> np.ndarray:
    """Which texts are 7 to 15 digits, give or take phone punctuation or a SIP address."""
    return matching(texts, PHONE_LIKE, among=lengths(texts) >= 7)


def _refuse_numbers(cells: Cells, name: str, texts: pa.Array) -> None:
    # The first block decides for most files, so a smaller sample does for each later one.
    sample = texts[:: len(texts) // (_SAMPLE if cells.first else _SAMPLE // 10) + 1]
    enough = cells.first or len(texts) >= _SAMPLE
    if enough and _phone_like(sample).sum() > present(sample).sum() / 2:
        raise Refusal(
            f"The {cells.plan.layout.feed} feed ({cells.name}) has raw phone numbers as "
            f"{name}. Set HEARTHLINE_IDENTIFIERS=phone and HEARTHLINE_HASH_KEY to have them "
            "hashed, or HEARTHLINE_IDENTIFIERS=opaque if they are not phone numbers."
        )


def _require_numbers(cells: Cells, name: str, kinds: np.ndarray) -> None:
    national = kinds == NATIONAL
    if cells.first and national.sum() > len(kinds) / 2:
        raise Refusal(
            f"{cells.name}: {name} has numbers without a country code. "
            "Set HEARTHLINE_PHONE_REGION to their country, for example MX."
        )
    cells.reject(national, f"{name} has no country code; set `phone_region`")
    cells.reject(kinds == NAME, f"{name} is not a phone number, though `identifiers` says so")
