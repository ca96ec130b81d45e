"""Files and settings that change after a month is published."""

import shutil

from hearthline.lifecycle.changes import check_months
from hearthline.lifecycle.overview import month_states
from tests.deliveries import FEB, MAR, Run, changed


def changes(settings):
    prefix = "Changed since it was published: "
    return {s.month: s.changes.removeprefix(prefix) for s in month_states(settings) if s.changes}


def test_new_changed_and_removed_files_are_named_by_feed_and_alert_once(published, edit, alerts):
    february, march = published.inbox / "2026-02", published.inbox / "2026-03"
    (february / "cdr.csv").touch()
    (february / ".DS_Store").write_text("x")
    shutil.rmtree(published.inbox / "2026-01")
    assert changes(published) == {}

    (february / "opt_out.csv").write_text("line\nsomeone\n")
    (march / "bank.csv").unlink()
    edit(published, "2026-03/cdr.csv", lambda calls: calls[::-1])  # of the same size
    expected = {FEB: "the files of opt_out.", MAR: "the files of bank, the files of cdr."}
    assert changes(published) == expected
    for _ in range(2):
        check_months(published)
    ((kind, month, message),) = [(each.kind, each.month, each.message) for each in alerts]
    assert (kind, month, len(message.splitlines())) == ("changed", FEB, 2)

    (march / "locations.csv").write_bytes(b"\0\1\2")
    check_months(published)
    assert [each.month for each in alerts] == [FEB, MAR]
    assert "cannot be read" in alerts[-1].message


def test_a_month_that_is_being_corrected_is_shown_as_changed_and_does_not_alert(published, alerts):
    (published.inbox / "2026-03" / "bank.csv").unlink()
    Run(published, MAR)
    check_months(published)
    assert (changes(published), alerts) == ({MAR: "the files of bank."}, [])


def test_changed_settings_are_named(published):
    other = changed(published, income={"method": "bayes"}, timezone="UTC", settle_seconds=9)
    assert changes(other)[MAR] == "the setting income.method, the setting timezone."
