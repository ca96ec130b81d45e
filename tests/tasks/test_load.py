"""`load` stores a batch's feeds side by side, each one whole or not at all."""

import pytest

from hearthline.summaries.staging import Stage
from hearthline.tasks.reduce import reduce
from tests.deliveries import JAN, Run, rows, tables

FEEDS = ("cdr", "locations", "subscribers", "bank")


@pytest.mark.parametrize("failing", ["cdr", "bank"])  # among the first to load, and the last
def test_a_retry_stores_every_feed_once(fresh, clean_tables, monkeypatch, failing):
    add_rows = Stage.add_rows

    def fail_after_adding(stage, number, feed, *batch):
        kept = add_rows(stage, number, feed, *batch)
        if feed == failing:
            raise OSError("the inbox is out of reach")
        return kept

    january = Run(fresh, JAN)
    with monkeypatch.context() as patch:
        patch.setattr(Stage, "add_rows", fail_after_adding)
        with pytest.raises(OSError, match="out of reach"):
            january.until()
    assert rows(fresh, f"SELECT count(*) FROM hearthline.{failing}") == [(0,)]

    january.until(reduce)
    for feed in FEEDS:
        delivered = (fresh.inbox / "2026-01" / f"{feed}.csv").read_text().count("\n") - 1
        assert rows(fresh, f"SELECT count(*) FROM hearthline.{feed}") == [(delivered,)]
    january.until()
    assert tables(fresh) == {n: [r for r in t if r[0] == JAN] for n, t in clean_tables.items()}
