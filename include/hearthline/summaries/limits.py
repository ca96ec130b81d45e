"""The longest subscriber list that one worker can hold. The limits on files are in `feeds`."""

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.partitions import quoted
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.partitioned import Owner

MOST_LINES = 100_000_000
# An Arrow column holds 2 GiB of text, and the lines that left during the window need room too.
MOST_TEXT_BYTES = 1_800_000_000
_REMEDY = "Give each region a warehouse of its own."


def refuse_many_lines(rows: int) -> None:
    if rows > MOST_LINES:
        raise Refusal(
            f"The subscribers feed has over {MOST_LINES:,} rows, which is the limit. {_REMEDY}"
        )


def refuse_much_text(pg: Postgres, delivery: Owner, passed_through: list[str]) -> None:
    names = {name: name for name in ("line", "account", "address")}
    names |= {records.passed_column(name): name for name in passed_through}
    rows = records.subscribers.partition(delivery, more=list(names)[3:])
    if (
        pg.execute(sa.select(sa.func.pg_table_size(quoted(rows)))).scalar_one()
        < MOST_TEXT_BYTES / 2
    ):
        return  # which spares nearly every delivery the count
    sizes = pg.execute(sa.select(*(sa.func.sum(sa.func.octet_length(rows.c[c])) for c in names)))
    for name, size in zip(names.values(), sizes.one(), strict=True):
        if (size or 0) > MOST_TEXT_BYTES:
            raise Refusal(
                f"The subscribers' {name} column holds over {MOST_TEXT_BYTES:,} bytes of text, "
                f"which is the limit. {_REMEDY}"
            )
