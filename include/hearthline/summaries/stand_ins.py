"""Random names for the accounts and surveyed homes that were named after a barred line.

Some billing systems name an account after its payer's line. If that line opts out or is erased,
the name must go, but the other lines still share an account.
"""

import secrets

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hearthline.feeds.keys import line_keys
from hearthline.graph.lookups import positions


def random_name() -> str:
    """It is random because a digest would let a reader confirm a guess at the line."""
    return f"H{secrets.token_hex(10)[1:]}"


class StandIns:
    """Gives each name the same stand-in every time. Which one it was given is never stored."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}

    def replace(self, names: pa.ChunkedArray, barred: NDArray[np.int64]) -> pa.ChunkedArray:
        """The names, with a stand-in for each that is the text of a line whose key is `barred`."""
        old = pc.unique(names.filter(positions(line_keys(names), barred) >= 0))
        new = [self._given.setdefault(name, random_name()) for name in old.to_pylist()]
        return pc.coalesce(pa.array(new, names.type).take(pc.index_in(names, old)), names)
