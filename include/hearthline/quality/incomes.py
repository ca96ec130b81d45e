"""How the bank's new incomes compare with the same clients' earlier ones, on a sample of lines."""

from datetime import date

import sqlalchemy as sa

from hearthline.findings import IncomeChange, Profile
from hearthline.quality.matching import SAMPLE_LINES
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import deliveries
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.partitioned import Owner

# An income that changes by more than this factor has "leapt". It is chosen to be more than a bonus
# explains, and less than a change of unit does, such as to yearly sums or to cents.
LEAP = 8
# The fewest clients from which to trust a median or a correlation. It is a chosen value.
ENOUGH_CLIENTS = 30

# Compare each new income with the line's previous one: that of an earlier month, or that of the
# same month in the earlier delivery.
_CHANGES = """
    WITH incomes AS (
        SELECT key, income_month, is_new, avg(income) AS income
        FROM (
            SELECT key, income_month, income, false AS is_new FROM last_incomes
            UNION ALL SELECT key, income_month, income, true FROM new_incomes
        )
        WHERE income > 0 GROUP BY ALL
    ), steps AS (
        SELECT *, lag(income) OVER (PARTITION BY key ORDER BY income_month, is_new) AS before
        FROM incomes QUALIFY is_new AND before IS NOT NULL
    ), ranked AS (
        SELECT income_month, income / before AS ratio,
               rank() OVER (PARTITION BY income_month ORDER BY income) AS rank_now,
               rank() OVER (PARTITION BY income_month ORDER BY before) AS rank_before
        FROM steps
    )
    SELECT income_month, median(ratio), count(*),
           count(*) FILTER (ratio > $leap) - count(*) FILTER (ratio < 1 / $leap),
           nullif(round(corr(rank_now, rank_before), 6), 'NaN')
    FROM ranked GROUP BY income_month ORDER BY income_month
"""
_MEDIANS = """
    SELECT now.month, now.middle / last.middle, least(now.clients, last.clients), 0, NULL
    FROM (SELECT max(income_month) AS month, median(income) AS middle, count(*) AS clients
          FROM new_incomes WHERE income > 0) AS now,
         (SELECT median(income) AS middle, count(*) AS clients
          FROM last_incomes WHERE income > 0) AS last
    WHERE least(now.clients, last.clients) >= ?
"""


def add_income_changes(pg: Postgres, work: Workspace, delivery: Owner, profile: Profile) -> None:
    """Fill in the profile's fields about the bank's incomes."""
    banked = deliveries.newest_with_bank(pg, delivery.month)
    profile.bank_month = _newest(pg, delivery)
    profile.last_bank_month = _newest(pg, banked.owner) if banked else None
    one_in = max(1, profile.rows("bank") // (2 * SAMPLE_LINES))
    new, last = records.incomes(delivery), records.incomes(banked.owner if banked else delivery)
    work.fetch("new_incomes", new.select().where(new.c.key % one_in == 0))
    sampled = last.select().where(last.c.key % one_in == 0 if banked else sa.false())
    work.fetch("last_incomes", sampled)
    rows = work.db.execute(_CHANGES, {"leap": LEAP}).fetchall()
    if sum(clients for _, _, clients, *_ in rows) < ENOUGH_CLIENTS:
        rows += work.db.execute(_MEDIANS, [ENOUGH_CLIENTS]).fetchall()
    changes = [
        IncomeChange(**dict(zip(IncomeChange.model_fields, row, strict=True))) for row in rows
    ]
    profile.income_changes = changes
    # The lowest, since a month that is sent again unchanged has a correlation of 1.
    measured = (each.correlation for each in changes if each.clients >= ENOUGH_CLIENTS)
    profile.income_correlation = min((each for each in measured if each is not None), default=None)


def _newest(pg: Postgres, delivery: Owner) -> date | None:
    return pg.scalar(sa.select(sa.func.max(records.bank.partition(delivery).c.income_month)))
