"""Real phone logs publish under default settings."""

import shutil

import pandas as pd

from hearthline.households.scoring import pair_scores
from hearthline.privacy.erase import erase
from tests.deliveries import changed, everything_stored, rows, run

MEMBERS = "SELECT line, household_id FROM current_household_members"


def test_four_months_publish_one_row_per_subscriber_and_find_the_couples(shared, settings):
    study = shared / "friends_family"
    months = ["2010-11", "2010-12", "2011-01", "2011-02"]
    run(changed(settings, inbox=study / "inbox"), *months)
    assert rows(
        settings, "SELECT count(*) FROM household_members GROUP BY month ORDER BY month"
    ) == [(len(pd.read_csv(study / "inbox" / month / "subscribers.csv")),) for month in months]
    found = pd.DataFrame(rows(settings, MEMBERS), columns=["line", "found"])
    couples = found.merge(pd.read_csv(study / "couples.csv"))
    assert pair_scores(couples.found, couples.household).f1 >= 0.85


def test_one_file_per_phone_publishes_with_a_layout_setting_and_can_be_erased(shared, settings):
    records = shared / "friends_family" / "records"
    shutil.copytree(records, settings.inbox / "2011-02", copy_function=shutil.copyfile)
    layouts = {"bandicoot": {"owners_are_subscribers": True, "month_only": True}}
    run(changed(settings, layouts=layouts), "2011-02", draw=True)
    assert {line for line, _ in rows(settings, MEMBERS)} == {
        path.stem for path in records.iterdir()
    }
    assert "fa10-01-02" in everything_stored(settings)
    erase(settings, "fa10-01-02")
    assert "fa10-01-02" not in everything_stored(settings)
    run(changed(settings, layouts=layouts), "2011-02")
    assert "fa10-01-02" not in everything_stored(settings)
