"""Read a small table that is not a feed, such as a manifest, in any of the feeds' formats."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds import sources
from hearthline.feeds.blocks import CutShort, wrong_width
from hearthline.feeds.headers import Mismatch, fit
from hearthline.feeds.layouts import Fields
from hearthline.feeds.texts import tidy
from hearthline.settings.feeds import Layout


def read_table(path: Path, required: list[str], optional: list[str]) -> pa.Table:
    """The required columns and those of the optional that the file has. Empty cells are null."""
    layout = Layout()
    try:
        with sources.reading(str(path)):
            shape = fit(sources.heads(path, layout), layout, Fields(required, optional, []))
            blocks = [work() for work in sources.blocks(path, shape, layout)]
            columns = {
                name: pa.chunked_array([tidy(block.cells[at]) for block in blocks], pa.string())
                for name, (at,) in shape.fields.items()
            }
    except Mismatch as mismatch:
        raise Refusal(
            f"{path} {mismatch}. Its header needs {', '.join(required or optional)}."
        ) from None
    except CutShort:
        raise Refusal(f"{path} is cut short. Save or copy it again.") from None
    for block in blocks:
        for row in np.flatnonzero(block.widths != len(shape.header)):
            problem = wrong_width(block.widths[row], shape)
            raise Refusal(f"Line {block.lines[row]} of {path} {problem}. Mend or remove it.")
    for name, cells in columns.items():
        if pc.any(pc.match_substring(cells, "\ufffd")).as_py():
            raise Refusal(f"The column {name} of {path} is not UTF-8. Save the file as UTF-8.")
    return pa.table(columns)
