"""A trial's changes of settings, and the settings that a build stored."""

import pytest

from hearthline.errors import BadRequest
from hearthline.settings import Settings
from hearthline.settings.changes import changed_settings, with_changes, with_stored


def test_values_are_read_as_they_are_typed():
    before = Settings(income={"cut": 5})
    typed = [
        ' households.method = "ties" ', "income.bands=[1, 2, 3, 4]", "income.cut=null",
        "income.hide_clients=true", "income.min_calls=1", "income.min_calls=2",
    ]  # fmt: skip
    assert changed_settings(before.of_results(), with_changes(before, typed).of_results()) == {
        "households.method": ("learned", "ties"),
        "income.bands": (None, [1, 2, 3, 4]),
        "income.cut": (5, None),
        "income.hide_clients": (False, True),
        "income.min_calls": (6, 2),
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("ties", "as KEY=VALUE"),
        ("income.cut=", "as KEY=VALUE"),
        ("window.months=1", r"cannot set window.months: it takes only households.\* and income"),
        ("min_probability=0.5", r"Did you mean households.min_probability\?"),
        ("households.metod=ties", r"no setting households.metod. Did you mean households.method\?"),
        ("households.method=tie", "households.method: it must be 'learned', 'ties' or 'location'"),
        ("income.threshold=2", "income.threshold: it must be less than 1"),
        ("income.bands=[4, 3, 2, 1]", "income.bands: give four amounts"),
    ],
)
def test_a_slip_is_named(change, message):
    with pytest.raises(BadRequest, match=message):
        with_changes(Settings(), [change])


def test_an_earlier_versions_settings_are_no_change():
    now = Settings(pass_through=["broadband"], feeds={"bank": {"decimal": ","}}).of_results()
    stored = {name: value for name, value in now.items() if name != "people"}
    stored["income"] = {**now["income"], "since_removed": 1}
    assert changed_settings(stored, now) == {}
    assert with_stored(Settings(people={"infer": False}), stored).of_results() == now
