"""Index published months by line, so that `erase` and `export` need not read them whole.

A month's own run can't afford this, so it is done afterwards. Nothing depends on it: a partition
without an index is scanned.

They are BRIN indexes of Bloom filters, one filter for each range of pages. Such an index builds in
a third of a B-tree's time, is a tenth of its size, and holds no key that erasure would have to
remove.
"""

import sqlalchemy as sa

from hearthline.lifecycle.task import STORED_DATA
from hearthline.privacy.search import largest_first, searched_columns, sizes
from hearthline.settings import Settings
from hearthline.warehouse import builds, partitions
from hearthline.warehouse.connection import Postgres, advisory_lock, connect
from hearthline.warehouse.partitions import Partition

LEAST_BYTES = 8_000_000  # a smaller partition is scanned in about 10 ms
# Sixteen pages of the narrowest table hold about 3,000 rows. Each line that is looked for then
# has at most one range in a hundred read in vain.
_RANGES = "pages_per_range = 16"
_FILTERS = "n_distinct_per_range = 3000, false_positive_rate = 0.01"
_INDEXED = sa.text("""
    SELECT attname FROM pg_index JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0])
    WHERE indrelid = to_regclass(:partition) AND indisvalid
""")


def index_lines(settings: Settings) -> str:
    """Build the indexes that are missing. This gives way as soon as a month is running."""
    with connect(settings) as pg:
        published = builds.where(pg, builds.IS_PUBLISHED)
        owners = {owner for build in published for owner in (build.id, build.delivery_id)}
        size = sizes(pg, partitions.of_owners(pg, owners))
        large = [each for each in largest_first(size) if size[each] >= LEAST_BYTES]
        missing = [(each, column) for each in large for column in _unindexed(pg, each)]
    for done, (partition, column) in enumerate(missing):
        # The lock ends with its connection, so an erasure waits for one index at most.
        with connect(settings) as pg:
            advisory_lock(pg, STORED_DATA, shared=True)
            if builds.where(pg, builds.c.state == "running"):
                return f"A month is running, so indexes are left for later: {len(missing) - done}."
            if partition in partitions.existing(pg):  # its month may have been replaced since
                _build(pg, partition, column)
    return f"The published months are indexed for erase and export. New indexes: {len(missing)}."


def _unindexed(pg: Postgres, partition: Partition) -> list[str]:
    indexed = set(pg.scalars(_INDEXED, {"partition": partitions.quoted(partition.clause)}))
    return [name for name in searched_columns(partition.table) if name not in indexed]


def _build(pg: Postgres, partition: Partition, column: str) -> None:
    is_text = isinstance(partition.table.parent.c[column].type, sa.Text)
    filters = f"{column} {'text' if is_text else 'int8'}_bloom_ops({_FILTERS})"
    pg.exec_driver_sql(
        f"CREATE INDEX IF NOT EXISTS {partition.name}_{column}_bloom "
        f"ON {partitions.quoted(partition.clause)} USING brin ({filters}) WITH ({_RANGES})"
    )
