"""Tables with one partition for each delivery or build, and the shards of the largest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hearthline.warehouse.tables.columns import Holds, metadata

PARTITIONED: dict[str, "Partitioned"] = {}


@dataclass(frozen=True)
class Owner:
    """The delivery or build that a partition belongs to. The two share one series of IDs."""

    id: int
    month: date
    shards: int = 1


class Shard(NamedTuple):
    number: int = 0
    of: int = 1


WHOLE = Shard()


def shard_of(keys: Sequence[Any], shards: int) -> Any:
    """The shard of a line or of a pair, in either order. `keys` are arrays or SQL columns."""
    # Adding the shards twice makes up for SQL's negative remainders.
    return sum((key % shards for key in keys), 2 * shards) % shards


class Partitioned:
    """A partition is named for its owner, as `groups_12`, and for its shard, as `cdr_7_0`.

    Its `month`, owner and `shard` columns take their defaults, so rows hold only the others.
    `shard_by` names the keys that choose a row's shard. If it names none, each shard's task
    keeps its own rows, and None means that the table has no shards.
    """

    def __init__(
        self,
        name: str,
        owned_by: Literal["delivery_id", "build_id"],
        *columns: sa.Column,
        shard_by: tuple[str, ...] | None = None,
    ) -> None:
        self.name, self.owned_by, self.columns = name, owned_by, columns
        self.sharded, self.shard_by = shard_by is not None, shard_by or ()
        bounds: list[sa.Column] = [sa.Column("month", sa.Date), sa.Column(owned_by, sa.BigInteger)]
        bounds += [sa.Column("shard", sa.SmallInteger)] if self.sharded else []
        self.parent = sa.Table(name, metadata, *bounds, *columns)
        PARTITIONED[name] = self

    def holding(self, kind: Holds) -> list[str]:
        return [column.name for column in self.columns if column.info.get("holds") is kind]

    def shards(self, owner: Owner) -> range:
        return range(owner.shards if self.sharded else 1)

    def partition(self, owner: Owner, shard: int = 0, more: Iterable[str] = ()) -> sa.TableClause:
        """`more` names text columns that settings have added to the table."""
        return sa.table(
            f"{self.name}_{owner.id}" + (f"_{shard}" if self.sharded else ""),
            sa.column("month", sa.Date),
            *(sa.column(column.name, column.type) for column in self.columns),
            *(sa.column(name, sa.Text) for name in more),
            schema=metadata.schema,
        )

    def rows(self, *owners: Owner, shard: Shard = WHOLE) -> sa.Subquery:
        """The owners' rows in one shard. Only an owner with other shards is read in full."""
        parts = []
        for owner in owners:
            if shard.of == owner.shards and self.sharded:
                parts.append(self.partition(owner, shard.number).select())
                continue
            for number in self.shards(owner):
                partition = self.partition(owner, number)
                part = partition.select()
                if shard.of > 1 and self.shard_by:
                    keys = [partition.c[name] for name in self.shard_by]
                    part = part.where(shard_of(keys, shard.of) == shard.number)
                parts.append(part)
        return sa.union_all(*parts).subquery()

    def select(self, *owners: Owner, shard: Shard = WHOLE, only: Sequence[str] = ()) -> sa.Select:
        """Some columns of `rows`; by default all but `month`."""
        rows = self.rows(*owners, shard=shard)
        return sa.select(*(rows.c[name] for name in only or [c.name for c in self.columns]))
