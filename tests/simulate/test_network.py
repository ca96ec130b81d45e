"""The options that decide which cell a record names."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.simulate.cities import commonest, feed, nights, sightings, simulated, truth


def listed(out, month="2026-01"):
    return feed(out, "antennas", month).set_index("antenna")


def test_cells_divide_sites_and_change_nothing_else(tmp_path):
    tidy = simulated(tmp_path / "tidy", stated_sites=True)
    cells = simulated(tmp_path / "cells", "cells", stated_sites=True, stated_areas=True)
    sites = listed(cells).groupby("site")
    assert set(sites.size()) == {12}
    assert (sites[["latitude", "longitude", "area"]].nunique() == 1).all(axis=None)
    for name in ("cdr", "locations"):
        at_sites = [
            feed(out, name).assign(antenna=lambda rows, out=out: rows.antenna.map(listed(out).site))
            for out in (tidy, cells)
        ]
        pd.testing.assert_frame_equal(*at_sites)


@pytest.mark.parametrize("name", ["cells", "cells-wandering"])
def test_nights_spread_over_cells_as_on_real_phones(tmp_path, name):
    seen = nights(simulated(tmp_path, name, homes=200, sightings=150, calls=1))
    shares = seen.groupby("line")["antenna"].value_counts(normalize=True)
    top = shares.groupby("line").cumsum().groupby(shares.groupby("line").cumcount()).median()
    assert top[:3].tolist() == approx([0.47, 0.76, 0.88], abs=0.06)
    odd, even = (commonest(half) for _, half in seen.groupby(seen["day"] % 2))
    assert odd.eq(even).mean() == approx(0.62, abs=0.08)


@pytest.mark.parametrize(("agreement", "least", "most"), [(0, 0.1, 0.3), (1, 0.55, 1)])
def test_housemates_agree_on_cells_as_far_as_asked(tmp_path, agreement, least, most):
    out = simulated(tmp_path, "cells", cell_agreement=agreement, sightings=100, calls=1)
    lines = truth(out).assign(top=commonest(nights(out))).reset_index()
    pairs = lines.merge(lines, on="household").query("line_x < line_y")
    assert least < (pairs["top_x"] == pairs["top_y"]).mean() < most


def test_uneven_sites_have_six_to_fifteen_cells_in_the_middle_half(tmp_path):
    out = simulated(tmp_path, "stated", homes_per_antenna=1, calls=1, sightings=0)
    assert listed(out).groupby("site").size().quantile([0.25, 0.5, 0.75]).tolist() == [6, 12, 15]


def test_the_radio_model_serves_homes_from_nearby_scattered_sites(tmp_path):
    out = simulated(tmp_path, "radio", homes_per_antenna=8, stated_sites=True)
    cells, lines = listed(out), truth(out)
    sites = cells.groupby("site")[["latitude", "longitude"]].first()
    assert sites["latitude"].nunique() == len(sites) == len(cells) / 3
    serving = cells.loc[commonest(nights(out)).reindex(lines.index).dropna()]
    own = lines["site"][lines.index.isin(nights(out)["line"])]
    assert 0.3 < (serving["site"].to_numpy() == own).mean() < 0.8
    squares_away = np.hypot(*(serving[sites.columns].to_numpy() - sites.loc[own].to_numpy()).T)
    assert np.quantile(squares_away / 0.004, 0.9) < 1.6


@pytest.mark.parametrize("by_site", [False, True])
def test_cells_are_renamed_on_the_day(tmp_path, by_site):
    options = {"homes_per_antenna": 6, "stated_sites": True, "renamed_by_site": by_site}
    out = simulated(tmp_path, "cells", 2, renamed_cells=0.4, renamed_day=14, **options)
    seen, both, after = sightings(out), listed(out), listed(out, "2026-02")
    old = both.index.difference(after.index)
    assert len(old) / len(after) == approx(0.4, abs=0.15)
    assert set(after.groupby("site").size()) == {12}
    assert (set(both.groupby("site").size()) == {12, 24}) == by_site
    assert seen["antenna"].isin(both.index).all()
    assert seen[seen["antenna"].isin(old)]["day"].max() == 14
    assert seen.query("day == 14")["antenna"].isin(old).mean() == approx(0.4, abs=0.15)


def test_positions_are_a_few_metres_apart(tmp_path):
    cells = listed(simulated(tmp_path, "scattered", stated_sites=True, calls=1, sightings=0))
    metres = cells.groupby("site")[["latitude", "longitude"]].std() * 110_000
    assert np.hypot(*metres.mean()) == approx(8, abs=2)


@pytest.mark.parametrize(("name", "whole_lines"), [("events", 0), ("lines", 0.25)])
def test_the_placeholder_cell(tmp_path, name, whole_lines):
    out = simulated(tmp_path, f"placeholder-{name}")
    seen, calls = sightings(out), feed(out, "cdr").dropna(subset="antenna")
    hidden = seen["antenna"] == "0-0"
    assert [hidden.mean(), (calls["antenna"] == "0-0").mean()] == approx([0.25] * 2, abs=0.06)
    assert hidden.groupby(seen["line"]).all().mean() == approx(whole_lines, abs=0.05)
    assert "0-0" not in listed(out).index


@pytest.mark.parametrize("radio", [False, True])
def test_neighbours_take_the_traffic_of_a_site_that_is_off_the_air(tmp_path, radio):
    options = {"radio": radio, "homes_per_antenna": 15, "sightings": 300, "calls": 1}
    out = simulated(tmp_path, outages=0.3, **options)
    seen = sightings(out)
    silent_days = (pd.crosstab(seen["antenna"], seen["day"]) == 0).sum(axis=1)
    assert 0.1 < (silent_days > 0).mean() < 0.6
    assert silent_days[silent_days > 0].between(2, 11).all()
    assert len(seen) / len(truth(out)) == approx(300, rel=0.07)


def test_new_sites_are_listed_and_used_from_their_day(tmp_path):
    out = simulated(tmp_path, months=2, new_sites=0.3, new_sites_day=45, homes_per_antenna=10)
    new = listed(out, "2026-02").index.difference(listed(out).index)
    assert 2 < len(new) < 14
    assert not sightings(out)["antenna"].isin(new).any()
    seen = sightings(out, "2026-02")
    assert seen[seen["antenna"].isin(new)]["day"].min() == 15


def test_load_balancing_sends_phones_to_other_sites(tmp_path):
    def on_own_site(out):
        seen = nights(out)
        return (seen["antenna"].str[1:] == seen["site"].str[1:]).mean()

    calm, busy = (simulated(tmp_path / str(share), load_balancing=share) for share in (0, 0.6))
    assert on_own_site(busy) / on_own_site(calm) == approx(0.7, abs=0.05)


def test_an_umbrella_cell_covers_many_sites(tmp_path):
    out = simulated(tmp_path, umbrella_events=0.2, homes_per_antenna=19)
    seen = nights(out)
    umbrella = seen["antenna"].mode()[0]
    assert len(listed(out)) == 16 + 1
    assert (seen["antenna"] == umbrella).mean() == approx(0.2, abs=0.03)
    assert seen[seen["antenna"] == umbrella]["site"].nunique() == 16


def test_a_femtocell_serves_one_home(tmp_path):
    out = simulated(tmp_path, femtocells=0.2, stated_sites=True)
    seen, cells = nights(out), listed(out)
    indoors = seen[seen["antenna"].isin(cells.index[~cells["site"].isin(seen["site"])])]
    owner = commonest(indoors, "household", by="antenna")
    assert owner.nunique() / 300 == approx(0.2, abs=0.07)
    assert (indoors["antenna"].map(owner) == indoors["household"]).mean() > 0.9
