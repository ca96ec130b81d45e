"""How a delivery's feeds match each other and last month's, measured on samples.

A sample is the lines whose key is a multiple of some number (hash sampling). So it does not depend
on the order of the rows, and every table gives the same lines.
"""

from typing import Any

import sqlalchemy as sa

from hearthline.findings import Profile, Share
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse.tables import graph, records
from hearthline.warehouse.tables.partitioned import Owner

SAMPLE_LINES = 20_000  # chosen so that a share is measured to within 1%
FEWEST_SAMPLED = 2_000  # chosen; a feed with fewer lines in the sample is sampled more densely
# A non-subscriber in this many sampled pairs counts as a service number. It equals the default of
# `households.service_contacts`, the fewest contacts that a service number has in detection.
HUB_PAIRS = 20

_STAYED = """
    SELECT count(now.key), count(*),
           count(*) FILTER (now.activated_on > last.activated_on),
           count(*) FILTER (now.activated_on IS NOT NULL AND last.activated_on IS NOT NULL)
    FROM last_subscribers AS last LEFT JOIN sampled_subscribers AS now USING (key)
"""
# Keep only the subscribers that appear in a sample, so that the queries below join small tables.
_SUBSCRIBERS = """
    CREATE OR REPLACE TABLE subscribers AS
    FROM all_subscribers SEMI JOIN (
        SELECT unnest([key_a, key_b]) AS key FROM pairs
        UNION ALL SELECT unnest([caller_key, callee_key]) FROM sampled_calls
        UNION ALL SELECT key FROM sampled_subscribers UNION ALL FROM more_keys
    ) USING (key)
"""
_SAMPLED_PAIRS = """
    CREATE OR REPLACE TABLE sampled_pairs AS
    SELECT *, key_a IN (FROM subscribers) AS a_subscribes,
           key_b IN (FROM subscribers) AS b_subscribes
    FROM pairs WHERE xor(key_a, key_b) % $one_in = 0
"""
_OWN_PAIRS = "SELECT count(*) FILTER (a_subscribes OR b_subscribes), count(*) FROM sampled_pairs"
# Once numbers are hashed, a service number can be recognised only as a non-subscriber that is in
# touch with very many subscribers.
_HUB_TRAFFIC = """
    WITH hubs AS (
        SELECT key FROM (
            SELECT key_a AS key FROM sampled_pairs WHERE NOT a_subscribes
            UNION ALL SELECT key_b FROM sampled_pairs WHERE NOT b_subscribes
        ) GROUP BY key HAVING count(*) >= $reach
    )
    SELECT coalesce(sum(events) FILTER (key_a IN (FROM hubs) OR key_b IN (FROM hubs)), 0),
           coalesce(sum(events), 0)
    FROM sampled_pairs
"""
# Among calls between a subscriber and a non-subscriber in which only one side has an antenna, count
# the pairs in which that side is the non-subscriber.
_LOCATED_STRANGERS = """
    SELECT count(*) FILTER (NOT located_subscribes), count(*) FROM (
        SELECT (CASE WHEN antenna IS NULL THEN callee_key ELSE caller_key END) IN (FROM subscribers)
            AS located_subscribes
        FROM (
            SELECT caller_key, callee_key, any_value(antenna) AS antenna FROM sampled_calls
            WHERE NOT service AND (antenna IS NULL) <> (callee_antenna IS NULL)
            GROUP BY caller_key, callee_key, sampled_calls.antenna IS NULL
        )
        WHERE (caller_key IN (FROM subscribers)) <> (callee_key IN (FROM subscribers))
    )
"""
_CALLED_FROM = """
    CREATE OR REPLACE TABLE called_from AS
    SELECT DISTINCT antenna FROM sampled_calls WHERE antenna IS NOT NULL
"""
_CONFLICTING_HOMES = """
    SELECT count(*) FROM (
        SELECT key FROM known_households GROUP BY key HAVING count(DISTINCT household) > 1
    )
"""
# Count the lines in both `own` and `others`, the lines in `own`, and the lines in `others`.
# `others` is sampled at the subscribers' rate, but has every line that it shares with the sample of
# `own`.
_MATCH = """
    SELECT count(*) FILTER (key IN (FROM others)), count(*),
           (SELECT count(DISTINCT key) FROM others WHERE key % $one_in = 0)
    FROM (SELECT DISTINCT key FROM own)
"""


def add_matches(work: Workspace, delivery: Owner, previous: Owner | None, profile: Profile) -> None:
    """Fill in the profile's match rates. `previous` is last month's build.

    This also creates the DuckDB table `called_from`, which lists the callers' antennas.
    """
    one_in = max(1, profile.subscribers // SAMPLE_LINES)
    rates = _fetch_lines(work, delivery, one_in, profile)
    _fetch_traffic(work, delivery, one_in)
    work.fetch("all_subscribers", records.subscribers.scan(delivery, only=["key"]))
    work.db.execute(_SUBSCRIBERS)
    work.db.execute(_SAMPLED_PAIRS, {"one_in": one_in})

    def row(query: str, **values: int) -> tuple[Any, ...]:
        return work.db.execute(query, values).fetchall()[0]

    def share(query: str, **values: int) -> Share:
        part, whole = row(query, **values)
        return Share(part=part, whole=whole)

    profile.own_pairs = share(_OWN_PAIRS)
    profile.hub_traffic = share(_HUB_TRAFFIC, reach=HUB_PAIRS)
    profile.located_strangers = share(_LOCATED_STRANGERS)
    profile.conflicting_homes = row(_CONFLICTING_HOMES)[0]
    callers = "SELECT unnest([key_a, key_b]) AS key FROM pairs"
    for feed, rate in rates.items():
        others = callers if feed == "subscribers" else f"{callers} UNION ALL FROM subscribers"
        own = f"SELECT key FROM {feed} WHERE key % {rate} = 0"
        query = f"WITH own AS ({own}), others AS ({others}) {_MATCH}"
        both, lines, other_lines = row(query, one_in=one_in)
        # The smaller side sets the limit: a bank may list every operator's customers, and in a
        # quiet month few subscribers call.
        could = max(both, min(lines, other_lines * one_in // rate))
        profile.matched[feed] = Share(part=both, whole=could)
    if previous:
        c = graph.numbers.partition(previous).c  # which retention keeps
        last = sa.select(c.key, c.activated_on).where(c.last_month == previous.month)
        work.fetch("last_subscribers", last.where(c.key % one_in == 0))
        stayed, lines, later, dated = row(_STAYED)
        profile.stayed = Share(part=stayed, whole=lines)
        profile.reactivated = Share(part=later, whole=dated)


def _fetch_lines(work: Workspace, delivery: Owner, one_in: int, profile: Profile) -> dict[str, int]:
    """Fetch each feed's sample of lines, and define `more_keys`. Returns the sampling rates."""
    subscribers = records.without_duplicates(records.subscribers, delivery).c
    sampled = sa.select(subscribers.key, subscribers.activated_on)
    work.fetch("sampled_subscribers", sampled.where(subscribers.key % one_in == 0))
    work.fetch("known_households", records.known_households.select(delivery))
    rates = {"subscribers": one_in}
    for feed in ("bank", "locations", "known_households"):
        rates[feed] = max(1, min(one_in, profile.rows(feed) // FEWEST_SAMPLED))
    for feed, table in (("bank", records.bank), ("locations", records.monthly_places)):
        key = table.rows(delivery).c.key
        work.fetch(feed, sa.select(key).where(key % rates[feed] == 0))
    sampled_keys = " UNION ".join(
        f"SELECT key FROM {feed} WHERE key % {rate} = 0 AND key % {one_in} <> 0"
        for feed, rate in rates.items()
        if feed != "subscribers"
    )
    work.db.execute(f"CREATE OR REPLACE TABLE more_keys AS {sampled_keys}")
    return rates


def _fetch_traffic(work: Workspace, delivery: Owner, one_in: int) -> None:
    """Fetch a sample of the pairs and of the calls, and every pair of a sampled line."""
    more = [key for (key,) in work.db.sql("FROM more_keys").fetchall()]
    c = records.monthly_pairs.rows(delivery).c
    events = (c.calls_ab + c.calls_ba + c.texts_ab + c.texts_ba).label("events")
    wanted = [key % one_in == 0 for key in (c.key_a, c.key_b, c.key_a.bitwise_xor(c.key_b))]
    wanted += [key.in_(more) for key in (c.key_a, c.key_b) if more]
    work.fetch("pairs", sa.select(c.key_a, c.key_b, events).where(sa.or_(*wanted)))

    c = records.cdr.rows(delivery).c
    calls = sa.select(c.caller_key, c.callee_key, c.service, c.antenna, c.callee_antenna)
    work.fetch("sampled_calls", calls.where(c.caller_key.bitwise_xor(c.callee_key) % one_in == 0))
    work.db.execute(_CALLED_FROM)
