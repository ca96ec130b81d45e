from datetime import date

from hearthline.findings import Profile, Share
from hearthline.quality.delivery import check_delivery
from hearthline.settings.checks import CheckSettings

TABLES = "activity masts pairs places subscribers bank antennas known_households"


def test_figures(make_profile):
    profile = make_profile(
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
    assert profile.daily["cdr"] == [0] * 27 + [9]
    assert profile.hours == [0] * 23 + [9]
    assert profile.outside == {"cdr": 7, "locations": 0}
    assert (profile.self_calls, profile.missed_calls, profile.service_calls) == (1, 2, 3)
    assert profile.stayed == Share(part=90, whole=100)
    assert profile.own_pairs == Share(part=270, whole=300)
    assert profile.matched["bank"] == Share(part=31, whole=34)
    assert [(c.median_ratio, c.clients) for c in profile.income_changes] == [(2, 31)]


def test_it_holds_no_line_or_amount_and_survives_storage(make_profile):
    profile = make_profile("UPDATE bank SET income = 987654; UPDATE last_bank SET income = 987654")
    stored = profile.model_dump_json()
    assert "987654" not in stored
    assert '"line1' not in stored
    assert Profile.model_validate_json(stored) == profile


def test_a_profile_from_another_version_can_be_compared_with(make_profile):
    last = Profile.model_validate({"month": "2026-01-01", "since_removed": 1})
    verdict = check_delivery(make_profile(), last, CheckSettings(), documents=False)
    assert [outcome.name for outcome in verdict.outcomes if not outcome.passed] == []


def test_empty_tables_block_as_an_empty_feed(make_profile):
    emptied = "".join(f"DELETE FROM {table};" for table in TABLES.split())
    profile = make_profile(emptied, month=date(2024, 2, 1), has_last=False)
    verdict = check_delivery(profile, None, CheckSettings())
    assert [outcome.name for outcome in verdict.outcomes if not outcome.passed] == ["feed_empty"]
