"""The largest delivery that is taken on. Each limit is several times a national operator's."""

from pathlib import Path

from hearthline.errors import Refusal
from hearthline.feeds.listing import listing

MOST_FILES = 200_000
MOST_BYTES = 2 * 10**12
MOST_LINES = 100_000_000  # one worker holds the graph of all of them


def refuse_large_folder(folder: Path) -> None:
    sizes = [size for _, size, _ in listing(folder)]
    if len(sizes) > MOST_FILES or sum(sizes) > MOST_BYTES:
        raise Refusal(
            f"{folder} holds {len(sizes):,} files of {sum(sizes) / 1e9:,.0f} GB, and "
            f"the limits are {MOST_FILES:,} and {MOST_BYTES / 1e9:,.0f} GB. Join or compress them."
        )


def refuse_many_lines(rows: int) -> None:
    if rows > MOST_LINES:
        raise Refusal(
            f"The subscribers feed has over {MOST_LINES:,} rows, which is the limit. "
            "Give each region a warehouse of its own."
        )
