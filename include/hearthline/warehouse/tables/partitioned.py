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
    """One of `of` parts of a table's rows, numbered from 0."""

    number: int = 0
    of: int = 1


WHOLE = Shard()


@dataclass(frozen=True)
class Scan:
    """A simple SELECT on each of some partitions, which a store can read quickly and in pieces."""

    parts: list[sa.Select]  # one for each partition, with at most a WHERE clause

    def subquery(self) -> sa.Subquery:
        return sa.union_all(*self.parts).subquery()

    def naming(self, keys: Sequence[int], columns: Sequence[str]) -> "Scan":
        """Only the rows that have one of the keys in one of the columns."""
        return Scan(
            [
                part.where(sa.or_(*(part.selected_columns[name].in_(keys) for name in columns)))
                for part in self.parts
            ]
        )


def shard_of(keys: Sequence[Any], shards: int) -> Any:
    """The shard of a line or of a pair, in either order. `keys` are arrays or SQL columns."""
    # Adding the shards twice makes up for SQL's negative remainders.
    return sum((key % shards for key in keys), 2 * shards) % shards


class Partitioned:
    """A table with a partition for each delivery or build, and perhaps for each shard.

    A partition is named for its owner, as `groups_12`, and for its shard, as `cdr_7_0`.

    Its `month`, owner and `shard` columns take their defaults, so rows hold only the others.
    `shard_by` names the keys that choose a row's shard. If it names none, each shard's task
    keeps its own rows, and None means that the table has no shards. With `pieces`, each such task
    spreads its rows over so many partitions, which as many connections can write at once.
    """

    def __init__(
        self,
        name: str,
        owned_by: Literal["delivery_id", "build_id"],
        *columns: sa.Column,
        shard_by: tuple[str, ...] | None = None,
        pieces: int = 1,
    ) -> None:
        self.name, self.owned_by, self.columns, self.pieces = name, owned_by, columns, pieces
        self.sharded, self.shard_by = shard_by is not None, shard_by or ()
        bounds: list[sa.Column] = [sa.Column("month", sa.Date), sa.Column(owned_by, sa.BigInteger)]
        bounds += [sa.Column("shard", sa.SmallInteger)] if self.sharded else []
        self.parent = sa.Table(name, metadata, *bounds, *columns)
        PARTITIONED[name] = self

    def holding(self, kind: Holds) -> list[str]:
        """The names of the columns that hold this kind of personal data."""
        return [column.name for column in self.columns if column.info.get("holds") is kind]

    def shards(self, owner: Owner) -> range:
        return range(owner.shards * self.pieces if self.sharded else 1)

    def partition(self, owner: Owner, shard: int = 0, more: Iterable[str] = ()) -> sa.TableClause:
        """`more` names text columns that settings have added to the table."""
        return sa.table(
            f"{self.name}_{owner.id}" + (f"_{shard}" if self.sharded else ""),
            sa.column("month", sa.Date),
            *(sa.column(column.name, column.type) for column in self.columns),
            *(sa.column(name, sa.Text) for name in more),
            schema=metadata.schema,
        )

    def scan(self, *owners: Owner, shard: Shard = WHOLE, only: Sequence[str] = ()) -> Scan:
        """Some columns of the owners' rows in one shard; by default all but `month`.

        Only an owner with another number of shards is read in full.
        """
        names, parts = only or [column.name for column in self.columns], []
        for owner in owners:
            aligned = self.sharded and shard.of == len(self.shards(owner))
            for number in [shard.number] if aligned else self.shards(owner):
                c = self.partition(owner, number, [n for n in names if n not in self.parent.c]).c
                part = sa.select(*(c[name] for name in names))
                if self.shard_by and shard.of > 1 and not aligned:
                    keys = [c[name] for name in self.shard_by]
                    part = part.where(shard_of(keys, shard.of) == shard.number)
                parts.append(part)
        return Scan(parts)

    def rows(self, *owners: Owner, shard: Shard = WHOLE) -> sa.Subquery:
        """The rows of `scan`, with their `month`, to use in a query."""
        names = ["month", *(column.name for column in self.columns)]
        return self.scan(*owners, shard=shard, only=names).subquery()

    def select(self, *owners: Owner, shard: Shard = WHOLE, only: Sequence[str] = ()) -> sa.Select:
        """The rows of `scan`, as a query that can be narrowed or grouped."""
        return self.scan(*owners, shard=shard, only=only).subquery().select()
