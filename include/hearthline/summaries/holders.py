"""Whose records count: none of a line that is left out, nor of a number's earlier holder."""

from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from hearthline.graph.lookups import positions
from hearthline.summaries import roster
from hearthline.summaries.sources import Sources, fetch_new_holders
from hearthline.summaries.workspace import Workspace

EPOCH = date(1970, 1, 1)


class Holders:
    def __init__(self, work: Workspace, sources: Sources) -> None:
        """Also defines `new_holders` in the workspace."""
        fetch_new_holders(work, sources)
        left_out = roster.left_out(work.store, sources.build)
        new_holders = work.db.table("new_holders").to_arrow_table()
        current = new_holders.filter(positions(new_holders["key"], left_out) < 0)
        self._keys = np.concatenate([left_out, current["key"].to_numpy()])
        never = np.full(len(left_out), day_number(date.max), np.int32)
        self._since = np.concatenate(
            [never, day_numbers(current["held_since"]), np.zeros(1, np.int32)]
        )

    def since(self, keys: ArrayLike) -> NDArray[np.int32]:
        """The day number from which each line's records count."""
        return self._since[positions(keys, self._keys)]


def day_number(day: date) -> int:
    """Days since 1970, as Arrow counts them."""
    return (day - EPOCH).days


def day_numbers(days: pa.ChunkedArray) -> NDArray[np.int32]:
    return days.cast(pa.int32()).to_numpy()
