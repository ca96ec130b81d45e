from datetime import date

from hearthline.findings import Share
from hearthline.quality import matching
from hearthline.warehouse import builds, profiles
from hearthline.warehouse.connection import rolled_back
from hearthline.warehouse.tables import figures

TABLES = "activity masts cdr pairs places subscribers bank antennas known_households"


def test_figures(warehouse_after):
    warehouse = warehouse_after(100)
    build = warehouse.deliver(
        """
        DELETE FROM activity;
        INSERT INTO activity VALUES ('cdr', '2026-02-28', 23, 5, 1, 2, 0),
            ('cdr', '2026-02-28', 23, 4, 0, 0, 3), ('cdr', '2026-03-01', 0, 7, 0, 0, 0);
        DELETE FROM subscribers WHERE key >= 90;
        UPDATE bank SET income = income * 2;
        UPDATE bank SET key = key + 1000 WHERE key < 9;
        """,
        lines=100,
    )
    profile = warehouse.profile(build)
    assert profile.daily["cdr"] == [0] * 27 + [9]
    assert profile.hours == [0] * 23 + [9]
    assert profile.outside == {"cdr": 7, "locations": 0}
    assert (profile.self_calls, profile.missed_calls, profile.service_calls) == (1, 2, 3)
    assert profile.stayed == Share(part=90, whole=100)
    assert profile.own_pairs == Share(part=270, whole=300)
    assert profile.matched["bank"] == Share(part=31, whole=34)
    assert [(c.median_ratio, c.clients) for c in profile.income_changes] == [(2, 31)]


def test_a_sample_gives_the_same_shares_and_still_has_a_small_feeds_lines(
    warehouse_after, monkeypatch
):
    warehouse = warehouse_after(4000)
    build = warehouse.deliver("DELETE FROM subscribers WHERE key >= 3000", lines=4000)
    monkeypatch.setattr(matching, "SAMPLE_LINES", 420)
    profile = warehouse.profile(build)
    assert profile.stayed == Share(part=429, whole=572)
    assert profile.matched["known_households"] == Share(part=20, whole=20)
    assert profile.matched["bank"] == Share(part=1334, whole=1334)  # a quarter only as callers
    assert 0 < profile.own_pairs.whole < 3000
    assert 0.7 < profile.own_pairs.value < 0.8


def test_it_holds_no_line_or_amount_and_survives_storage(warehouse_after):
    warehouse = warehouse_after(100)
    build = warehouse.deliver("UPDATE bank SET income = 987654 + key", lines=100)
    profile = warehouse.profile(build)
    profiles.save(warehouse.pg, build.id, profile)
    stored = profiles.read(warehouse.pg, build)
    assert "987654" not in repr(stored)
    assert "line1" not in repr(stored)
    compared = {
        "daily", "hourly", "files", "key_check", "subscribers", "filled", "matched", "own_pairs",
        "active_antennas", "located_strangers", "hub_traffic", "income_correlation",
    }  # fmt: skip
    assert stored.model_dump(include=compared) == profile.model_dump(include=compared)


def test_a_profile_from_another_version_can_be_compared_with(warehouse_after):
    warehouse = warehouse_after(100)
    build, january = warehouse.deliver(lines=100), builds.published(warehouse.pg)
    with rolled_back(warehouse.pg):
        warehouse.pg.execute(figures.profiles.delete())
        other = {"build_id": january.id, "name": "since_removed", "subject": "", "value": 1}
        warehouse.pg.execute(figures.profiles.insert().values(other))
        verdict = warehouse.check(build)
    assert [outcome.name for outcome in verdict.outcomes if not outcome.passed] == []


def test_empty_tables_block_as_an_empty_feed(warehouse_after):
    emptied = "".join(f"DELETE FROM {table};" for table in TABLES.split())
    warehouse = warehouse_after(0)
    verdict = warehouse.check(warehouse.deliver(emptied, month=date(2024, 2, 1)))
    assert [outcome.name for outcome in verdict.outcomes if not outcome.passed] == ["feed_empty"]
