"""Reduce a delivery's tables in DuckDB to the figures that the checks judge."""

from datetime import date
from typing import Any

from duckdb import DuckDBPyConnection

from hearthline.findings import FileFacts, IncomeChange, Profile, Share
from hearthline.months import add_months
from hearthline.quality.comparison import EVENT_FEEDS

# No bonus multiplies an income by this much, while yearly sums and cents do.
LEAP = 8
# The medians of two different groups of clients can be compared from this many each.
ENOUGH_CLIENTS = 30
SAMPLE_ROWS = 50_000

_SUBSCRIBERS = """
    SELECT count(DISTINCT key), count(DISTINCT key) FILTER (machine), count(*),
           count(account), count(activated_on), count(address)
    FROM subscribers
"""
_CONFLICTS = """
    SELECT count(*) FROM (
        SELECT key FROM subscribers
        WHERE key IN (SELECT key FROM subscribers GROUP BY key HAVING count(*) > 1)
        GROUP BY key HAVING count(DISTINCT (account, activated_on, address, machine)) > 1
        UNION
        SELECT key FROM known_households GROUP BY key HAVING count(DISTINCT household) > 1
    )
"""
_STAYED = """
    SELECT count(*) FILTER (key IN (SELECT key FROM subscribers)), count(*) FROM last_subscribers
"""
_OWN_PAIRS = """
    SELECT count(*) FILTER (
        lo IN (SELECT key FROM subscribers) OR hi IN (SELECT key FROM subscribers)
    ), count(*)
    FROM pairs WHERE xor(lo, hi) % getvariable('one_in') = 0
"""
# One bit for each feed that knows a line, and how many lines have each combination.
_FEED_BITS = {"cdr": 1, "subscribers": 2, "bank": 4, "locations": 8, "known_households": 16}
_OVERLAPS = """
    SELECT feeds, count(*) FROM (
        SELECT bit_or(feed) AS feeds FROM (
            SELECT lo AS key, $cdr::UTINYINT AS feed FROM pairs
            UNION ALL SELECT hi, $cdr::UTINYINT FROM pairs
            UNION ALL SELECT key, $subscribers::UTINYINT FROM subscribers
            UNION ALL SELECT key, $bank::UTINYINT FROM bank
            UNION ALL SELECT key, $locations::UTINYINT FROM places
            UNION ALL SELECT key, $known_households::UTINYINT FROM known_households
        ) WHERE key % getvariable('one_in') = 0 GROUP BY key
    ) GROUP BY feeds
"""
_ANTENNAS = """
    SELECT count(DISTINCT antenna), coalesce(sum(events), 0),
           coalesce(sum(events) FILTER (antenna NOT IN (SELECT antenna FROM antennas)), 0),
           EXISTS (FROM antennas)
    FROM antenna_events WHERE antenna IS NOT NULL
"""
# Each new income against the line's one before: of the month before, or as delivered before.
_INCOME_CHANGES = """
    WITH incomes AS (
        SELECT key, income_month, is_new, avg(income) AS income
        FROM (
            SELECT key, income_month, income, false AS is_new FROM last_bank
            UNION ALL SELECT key, income_month, income, true FROM bank
        )
        WHERE income > 0 GROUP BY ALL
    ), ratios AS (
        SELECT income_month, is_new,
               income / lag(income) OVER (PARTITION BY key ORDER BY income_month, is_new) AS ratio
        FROM incomes
    )
    SELECT income_month, median(ratio), count(*),
           count(*) FILTER (ratio > $leap) - count(*) FILTER (ratio < 1 / $leap)
    FROM ratios WHERE is_new AND ratio IS NOT NULL
    GROUP BY income_month ORDER BY income_month
"""
_INCOME_MEDIANS = """
    SELECT now.month, now.middle / last.middle, least(now.clients, last.clients), 0
    FROM (SELECT max(income_month) AS month, median(income) AS middle, count(*) AS clients
          FROM bank WHERE income > 0) AS now,
         (SELECT median(income) AS middle, count(*) AS clients
          FROM last_bank WHERE income > 0) AS last
    WHERE least(now.clients, last.clients) >= ?
"""


def profile_delivery(
    db: DuckDBPyConnection, month: date, files: list[FileFacts], key_check: str | None
) -> Profile:
    """`key_check` is a digest that changes when the hash key does."""

    def row(query: str) -> tuple[Any, ...]:
        return db.execute(query).fetchall()[0]

    def share(query: str) -> Share:
        part, whole = row(query)
        return Share(part=part, whole=whole)

    db.execute("SET VARIABLE one_in = ?::UBIGINT", [_one_in(db)])
    profile = Profile(
        month=month,
        files=sorted(files, key=lambda file: (file.feed, file.name)),
        key_check=key_check,
        known_households=row("SELECT count(DISTINCT key) FROM known_households")[0],
        conflicting_lines=row(_CONFLICTS)[0],
        stayed=share(_STAYED),
        own_pairs=share(_OWN_PAIRS),
        matched=_matches(db),
        bank_month=row("SELECT max(income_month) FROM bank")[0],
        last_bank_month=row("SELECT max(income_month) FROM last_bank")[0],
        income_changes=_income_changes(db),
    )
    _add_activity(db, profile)

    profile.subscribers, profile.machines, rows, *filled = row(_SUBSCRIBERS)
    for column, count in zip(("account", "activated_on", "address"), filled, strict=True):
        profile.filled[column] = Share(part=count, whole=rows)

    profile.active_antennas, placed, unlisted, has_list = row(_ANTENNAS)
    if has_list:
        profile.unlisted = Share(part=unlisted, whole=placed)
    # Every sighting has an antenna, so the rest of the placed events are calls.
    sightings, calls = profile.events("locations"), profile.events("cdr")
    profile.filled["antenna"] = Share(part=min(max(placed - sightings, 0), calls), whole=calls)
    return profile


def _one_in(db: DuckDBPyConnection) -> int:
    """Large feeds are matched on a sample of keys, which leaves even the smallest well measured."""
    feeds = ("subscribers", "bank", "places", "known_households")
    rows = [db.execute(f"SELECT count(*) FROM {feed}").fetchall()[0][0] for feed in feeds]
    return max(1, min(filter(None, rows), default=0) // SAMPLE_ROWS)


def _add_activity(db: DuckDBPyConnection, profile: Profile) -> None:
    days = (add_months(profile.month, 1) - profile.month).days
    profile.daily = {feed: [0] * days for feed in EVENT_FEEDS}
    profile.outside = dict.fromkeys(EVENT_FEEDS, 0)
    profile.hourly = [[0] * 24 for _ in range(days)]
    for feed, day, hour, events, self_calls, missed, service in db.execute(
        "SELECT feed, day - ?::DATE, hour, sum(events), sum(self_calls), sum(missed), sum(service) "
        "FROM activity GROUP BY ALL",
        [profile.month],
    ).fetchall():
        if not 0 <= day < days:
            profile.outside[feed] += events
            continue
        profile.daily[feed][day] += events
        if feed == "cdr":
            profile.hourly[day][hour] += events
            profile.self_calls += self_calls or 0
            profile.missed_calls += missed or 0
            profile.service_calls += service or 0


def _matches(db: DuckDBPyConnection) -> dict[str, Share]:
    """Per feed, the lines that it shares with the calls or subscribers, of as many as it could.

    The smaller side sets that limit: a bank may list every operator's customers, and in a quiet
    month few subscribers call.
    """
    overlaps = db.execute(_OVERLAPS, _FEED_BITS).fetchall()

    def lines(*masks: int) -> int:
        return sum(count for feeds, count in overlaps if all(feeds & mask for mask in masks))

    matched = {}
    for feed, bit in _FEED_BITS.items():
        if feed != "cdr":
            others = (_FEED_BITS["cdr"] | _FEED_BITS["subscribers"]) & ~bit
            matched[feed] = Share(part=lines(bit, others), whole=min(lines(bit), lines(others)))
    return matched


def _income_changes(db: DuckDBPyConnection) -> list[IncomeChange]:
    rows = db.execute(_INCOME_CHANGES, {"leap": LEAP}).fetchall()
    if sum(clients for _, _, clients, _ in rows) < ENOUGH_CLIENTS:
        rows += db.execute(_INCOME_MEDIANS, [ENOUGH_CLIENTS]).fetchall()
    return [
        IncomeChange(income_month=month, median_ratio=ratio, clients=clients, net_leaps=leaps)
        for month, ratio, clients, leaps in rows
    ]
