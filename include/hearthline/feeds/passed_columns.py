"""Read the subscriber columns that `pass_through` names, as text, numbers or booleans.

All three are stored as text, which the warehouse's views convert. So a number is written with a
decimal point, whatever its file used, and a boolean as `true` or `false`.
"""

import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds import lines
from hearthline.feeds.cells import KEPT, Cells
from hearthline.feeds.texts import mask

_TRUE, _FALSE = 1, 2
# The function `hearthline.as_boolean` has the same words, for months that were stored as text.
BOOLEANS = dict.fromkeys(["y", "yes", "t", "true", "1"], _TRUE)
BOOLEANS |= dict.fromkeys(["n", "no", "f", "false", "0"], _FALSE)
LARGEST = 1e15  # a 64-bit float holds every whole number up to here
_EXPECTED = {"number": "a number of at most 15 digits", "boolean": "Y/N, yes/no, true/false or 1/0"}


def passed_column(cells: Cells, name: str, line: pa.Array) -> pa.Array:
    """A value of the wrong type refuses the file. Rejecting its row would cancel a subscriber."""
    texts = lines.passed_through(cells, name, line)
    kind = cells.plan.settings.pass_through_types.get(name, "text")
    if kind == "text":
        return texts
    if mask(pc.not_equal(texts, cells.verbatim(name))).any():  # some were hashed
        raise cells.refusal(
            f"{name} seems to hold phone numbers, so it can't be a {kind}",
            f'not_phone_numbers = ["{name}"], if they are not,',
        )
    was_kept = cells.status == KEPT
    values = _numbers(cells, name) if kind == "number" else _booleans(cells, name)
    if (unread := was_kept & (cells.status != KEPT)).any():
        mark = "set `decimal` under [feeds.subscribers], " if kind == "number" else ""
        raise Refusal(
            f"{cells.name}: {name} on line {cells.line_number(int(unread.argmax())):,} is not "
            f"{_EXPECTED[kind]}. Mend the file or, in hearthline.toml, {mark}translate the value "
            f'with `values.{name}` in its layout, or make {name} "text" in `pass_through`.'
        )
    return values


def _numbers(cells: Cells, name: str) -> pa.Array:
    texts = cells.number(name, -LARGEST, LARGEST).cast(pa.string())
    # In a month that was stored as text, 1.234 may mean over a thousand. 1.2340 can't.
    return pc.replace_substring_regex(texts, r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\10")


def _booleans(cells: Cells, name: str) -> pa.Array:
    words = cells.word(name, BOOLEANS)
    return pa.array(words == _TRUE, mask=words <= 0).cast(pa.string())
