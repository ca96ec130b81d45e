import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from hearthline.simulate import CITIES, City
from tests.simulate.cities import contents, feed, simulated, truth


def test_the_manual_names_every_city_and_option():
    manual = (Path(__file__).parents[2] / "docs/simulator.md").read_text()
    named = set(re.findall(r"`([\w-]+)`", manual))
    assert {*CITIES, *(option.name for option in fields(City))} - named == set()


def test_the_roughest_city_is_the_same_every_time(tmp_path):
    first, again = (simulated(tmp_path / name, "quirks", 2, homes=40) for name in "ab")
    assert contents(first) == contents(again)


@pytest.mark.parametrize("seed", range(10))
def test_any_mixture_of_options_gives_consistent_files(tmp_path, seed):
    rng = np.random.default_rng(seed)
    options = {"homes": rng.choice([1, 30]), "seed": seed, "sectors": 3, "bands": 1 + seed % 4}
    for option in fields(City):
        if option.type is bool:
            options[option.name] = rng.random() < 0.5
        elif option.metadata["range"][1] <= 1:
            options[option.name] = rng.choice(np.linspace(*option.metadata["range"], 4))
        elif option.name.endswith("_day"):
            options[option.name] = int(rng.integers(60))
    out = simulated(tmp_path, months=2, **options | {"late_rows": 0})
    for month in ("2026-01", "2026-02"):
        lines = truth(out, month).index
        assert lines.is_unique and feed(out, "subscribers", month)["line"].tolist() == list(lines)
        seen = feed(out, "locations", month)
        if not options["month_end_subscribers"]:
            assert seen["line"].isin(lines).all()
        if options["antennas_feed"]:
            assert set(seen["antenna"]) <= {"0-0", *feed(out, "antennas", month)["antenna"]}
