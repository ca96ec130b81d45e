"""The most lines that are taken on. The limits on files are in `feeds.listing`."""

from hearthline.errors import Refusal

MOST_LINES = 100_000_000  # one worker holds the graph of all of them


def refuse_many_lines(rows: int) -> None:
    if rows > MOST_LINES:
        raise Refusal(
            f"The subscribers feed has over {MOST_LINES:,} rows, which is the limit. "
            "Give each region a warehouse of its own."
        )
