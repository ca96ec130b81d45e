"""The lines that are left out of everything computed: those opted out, and those erased.

Keys are signed 64-bit integers here, as they are in every table.
"""

from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert

from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import months
from hearthline.warehouse.tables.months import opt_outs

_ERASED = sa.select(months.erased.c.key)
_LISTED = sa.select(opt_outs.c.key).where(~opt_outs.c.lifted)
KEYS = sa.union(_LISTED, _ERASED, sa.select(months.opted_out_persons.c.key))


def keys(pg: Postgres) -> list[int]:
    return list(pg.scalars(KEYS))


def listed_keys(pg: Postgres) -> list[int]:
    """The keys that were themselves opted out or erased.

    Unlike `keys`, this omits lines that are left out only because their stated person opted out.
    """
    return list(pg.scalars(sa.union(_LISTED, _ERASED)))


def digest(pg: Postgres) -> str:
    key = KEYS.subquery().c.key
    listed = sa.func.string_agg(key.cast(sa.Text), aggregate_order_by(sa.literal(" "), key))
    return pg.execute(sa.select(sa.func.md5(sa.func.coalesce(listed, "")))).scalar_one()


def record_opt_outs(pg: Postgres, month: date, wishes: dict[int, bool]) -> None:
    """Store opt-outs. `wishes` maps a key to whether it is lifted, and the latest month wins."""
    listed = (
        sa.func.unnest(
            sa.cast(list(wishes), sa.ARRAY(sa.BigInteger)),
            sa.cast(list(wishes.values()), sa.ARRAY(sa.Boolean)),
        )
        .table_valued("key", "lifted")
        .render_derived()
    )
    rows = sa.select(listed.c.key, sa.literal(month), listed.c.lifted)
    new = insert(opt_outs).from_select(
        ["key", "month", "lifted"], rows.where(listed.c.key.not_in(_ERASED)).order_by(listed.c.key)
    )
    pg.execute(
        new.on_conflict_do_update(
            index_elements=opt_outs.primary_key,
            set_={"month": new.excluded.month, "lifted": new.excluded.lifted},
            where=new.excluded.month >= opt_outs.c.month,
        )
    )


def record_matches(pg: Postgres, keys: set[int]) -> None:
    """Note that a delivery had rows of these lines, which were left out."""
    c = opt_outs.c
    among = c.key == sa.any_(sa.cast(list(keys), sa.ARRAY(sa.BigInteger)))
    # Rows are locked in the order of their keys, so that parallel `load` tasks can't deadlock.
    new = sa.select(c.key).where(among, ~c.matched).order_by(c.key).with_for_update()
    pg.execute(opt_outs.update().where(c.key.in_(new)).values(matched=True))


def record_erasure(pg: Postgres, key: int) -> bool:
    """Put the key on the erased list. Returns whether it was already opted out or erased."""
    new = insert(months.erased).values(key=key).on_conflict_do_nothing()
    listed = pg.execute(new.returning(months.erased.c.key)).first() is None
    for table in (opt_outs, months.opted_out_persons):
        listed |= pg.execute(table.delete().filter_by(key=key)).rowcount > 0
    return listed
