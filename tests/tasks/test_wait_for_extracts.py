"""Which feeds a scheduled run waits for."""

import shutil
from datetime import UTC, datetime

import pytest

from hearthline.tasks import wait_for_extracts
from hearthline.tasks.wait_for_extracts import has_arrived
from tests.deliveries import APR, changed


@pytest.fixture
def today(monkeypatch):
    def set_day(month, day):
        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime(2026, month, day, tzinfo=UTC)

        monkeypatch.setattr(wait_for_extracts, "datetime", Clock)

    return set_day


def test_the_feeds_that_are_due_are_awaited_until_the_due_day(published, today, tmp_path):
    settings = changed(published, settle_minutes=0, inbox=tmp_path)
    folder = shutil.copytree(published.inbox / "2026-04", tmp_path / "2026-04")
    today(5, 2)
    assert has_arrived(settings, APR)
    (folder / "antennas.csv").unlink()
    assert has_arrived(settings, APR)
    (folder / "bank.csv").unlink()
    assert not has_arrived(settings, APR)
    assert has_arrived(changed(settings, feeds={"bank": {"every": "sometimes"}}), APR)
    quarterly = changed(settings, feeds={"bank": {"every": "quarter"}})
    assert has_arrived(quarterly, APR)
    june = folder.rename(tmp_path / "2026-06")
    assert not has_arrived(quarterly, APR.replace(month=6))  # the last bank file was March's
    today(7, 6)
    assert has_arrived(settings, APR.replace(month=6))

    shutil.rmtree(june)
    june.mkdir()
    (june / ".DS_Store").write_text("x")
    assert not has_arrived(settings, APR.replace(month=6))
