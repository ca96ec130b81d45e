"""The options that decide who has which lines, and how they use them."""

import pandas as pd
import pytest
from pytest import approx

from tests.simulate.cities import commonest, feed, nights, sightings, simulated, truth

FEB, MAR = "2026-02", "2026-03"


def contacts(out, month="2026-01"):
    """The people whom each line calls."""
    calls = feed(out, "cdr", month).query("caller != callee")
    person = truth(out, month)["person"]
    return calls["callee"].map(person).dropna().groupby(calls["caller"]).agg(set)


def with_main(lines, role):
    """Each line of a role, beside its person's main line."""
    lines = lines.reset_index()
    mains = lines.query("role == 'main'")
    return lines[lines["role"] == role].merge(mains, on="person", suffixes=("", "_main"))


@pytest.mark.parametrize("share", [0.2, 0.4, 1])
def test_market_share(tmp_path, share):
    out = simulated(tmp_path, market_share=share, homes=2000, calls=1, sightings=0)
    lines, bank = truth(out), feed(out, "bank")
    homes = lines.groupby("household")["residents"].agg(["size", "first"])
    assert len(homes) == 2000
    assert bank["line"].isin(lines.index).mean() == approx(share, abs=0.03)
    assert (homes["size"] <= homes["first"]).all()
    assert (homes["size"] == homes["first"]).all() == (share == 1)


def test_heavy_tails_keep_the_mean_and_widen_the_spread(tmp_path):
    even, heavy = (
        sightings(simulated(tmp_path / str(spread), use_spread=spread))["line"].value_counts()
        for spread in (0, 1)
    )
    assert heavy.sum() == approx(even.sum(), rel=0.2)
    assert heavy.max() / heavy.median() > 3 * even.max() / even.median()


def test_sparse_lines_keep_under_a_quarter_of_their_records(tmp_path):
    whole, sparse = (simulated(tmp_path / name, name, sightings=150) for name in ("tidy", "sparse"))
    counts = [feed(out, "locations")["line"].value_counts() for out in (sparse, whole)]
    kept = counts[0].div(counts[1], fill_value=0)
    assert (kept < 0.4).mean() == approx(0.5, abs=0.06)
    assert kept[kept < 0.4].mean() == approx(0.135, abs=0.03)
    assert len(feed(sparse, "cdr")) < 0.6 * len(feed(whole, "cdr"))


def test_phones_that_are_off_leave_nothing_at_night(tmp_path):
    out = simulated(tmp_path, off_at_night=1, data_devices=0.1)
    hours = pd.to_datetime(feed(out, "cdr")["started_at"]).dt.hour
    assert (hours.min(), hours.max()) == (7, 22)
    assert set(nights(out)["role"]) == {"device"}


def test_data_devices_are_seen_but_never_call(tmp_path):
    out = simulated(tmp_path, data_devices=0.2)
    devices, calls = with_main(truth(out), "device"), feed(out, "cdr")
    assert len(devices) / truth(out)["person"].nunique() == approx(0.2, abs=0.05)
    assert not calls[["caller", "callee"]].isin(set(devices["line"])).any(axis=None)
    assert devices["line"].isin(sightings(out)["line"]).mean() > 0.95


@pytest.mark.parametrize("alike", [False, True])
def test_second_sims_share_a_handset_and_contacts_or_do_not(tmp_path, alike):
    options = {"second_sim_same_handset": alike, "second_sim_split_contacts": not alike}
    out = simulated(tmp_path, "cells", second_sims=0.3, sightings=80, **options)
    sims = with_main(truth(out), "second")
    assert len(sims) / truth(out)["person"].nunique() == approx(0.3, abs=0.05)
    assert sims["household"].equals(sims["household_main"]) and not sims["banked"].any()
    assert feed(out, "subscribers").set_index("line")["account"][sims["line"]].isna().all()

    top, called = commonest(nights(out)), contacts(out)
    assert ((sims["line"].map(top) == sims["line_main"].map(top)).mean() > 0.4) == alike
    pairs = sims[["line", "line_main"]].apply(lambda lines: lines.map(called)).dropna()
    shared = pairs.apply(lambda pair: len(pair.line & pair.line_main) / len(pair.line), axis=1)
    assert shared.mean() > 0.6 if alike else shared.mean() < 0.1


@pytest.mark.parametrize("smooth", [False, True])
def test_a_changed_number_keeps_its_person(tmp_path, smooth):
    options = {"change_overlaps": smooth, "change_keeps_account": smooth}
    options |= {"change_loses_contacts": not smooth, "change_unknown_to_bank": not smooth}
    out = simulated(tmp_path, months=3, changed_numbers=0.15, mid_month=1, **options)
    before, lines = truth(out), truth(out, FEB)
    changed = with_main(lines, "former")
    old, new = changed["line"], changed["line_main"]
    assert len(changed) / len(before) == approx(0.15, abs=0.04)
    assert old.map(before["person"]).equals(changed["person"]) and not new.isin(before.index).any()

    subscribers = feed(out, "subscribers", FEB).set_index("line")
    day = pd.to_datetime(new.map(subscribers["activated_on"])).dt.day
    seen = sightings(out, FEB).groupby("line")["day"]
    assert day.nunique() > 20 and not (new.map(seen.min()) < day).any()
    assert (old.map(seen.max()) >= day).any() == smooth
    assert old.isin(truth(out, MAR).index).any() == smooth

    account = subscribers["account"]
    assert set((old.map(account) == new.map(account))[old.map(account).notna()]) == {smooth}
    assert changed["banked_main"].any() == smooth != changed["banked"].any()
    assert (lines.index.isin(feed(out, "bank", FEB)["line"]) == lines["banked"]).all()

    calls = feed(out, "cdr", MAR).query("caller != callee")
    home = truth(out, MAR)["household"]
    theirs = calls[calls["caller"].isin(new) & calls["callee"].isin(home.index)]
    outside_home = theirs["caller"].map(home) != theirs["callee"].map(home)
    assert outside_home.mean() > 0.4 if smooth else outside_home.mean() < 0.15


def test_a_stated_person_is_true_and_lasts(tmp_path):
    out = simulated(tmp_path, "stated", months=2, placeholder_persons=0.05, calls=1, sightings=0)
    rows = pd.concat(
        feed(out, "subscribers", month).join(truth(out, month)["person"].rename("true"), "line")
        for month in ("2026-01", FEB)
    )
    placeholder = rows["person"] == rows["person"].mode()[0]
    assert placeholder.mean() == approx(0.05, abs=0.025)
    assert rows[~placeholder]["person"].notna().mean() == approx(0.6, abs=0.06)
    stated = rows[~placeholder].dropna(subset="person")
    keys = stated[["person", "true"]].drop_duplicates()
    assert keys["person"].is_unique and keys["true"].is_unique
    assert stated.groupby("person")["line"].nunique().max() > 1
