"""The table of transitions, and its diagram."""

import re
from pathlib import Path
from typing import get_args

import pytest

from hearthline.errors import NothingToDo
from hearthline.lifecycle.states import TRANSITIONS, Event, move
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect
from tests.deliveries import JAN


def test_the_manual_draws_the_table_and_explains_each_event():
    manual = (Path(__file__).parents[2] / "docs" / "operating.md").read_text()
    drawn = re.findall(r"^  (\w+) --> (\w+): (\w+)$", manual, re.MULTILINE)
    assert sorted(drawn) == sorted(
        (source, target, event)
        for event, (sources, target) in TRANSITIONS.items()
        for source in sources
    )
    assert all(f"\n| `{event}` |" in manual for event in get_args(Event))


def test_a_run_that_was_stopped_cannot_publish(settings):
    with connect(settings) as pg:
        build = builds.start(pg, JAN)
        move(pg, "crash", build)
        with pytest.raises(NothingToDo, match="has ended already, as crashed"):
            move(pg, "publish", build)
        with pytest.raises(AssertionError, match="only through"):
            builds.update(pg, build, state="published")
        assert builds.get(pg, build).state == "crashed"
