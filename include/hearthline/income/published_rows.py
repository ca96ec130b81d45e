"""The published rows: one per line, and one per household."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hearthline.income.labels import BANDS, Labels
from hearthline.income.predictions import Predictions
from hearthline.settings.income import IncomeSettings


def publish(
    labels: Labels,
    predictions: Predictions,
    bayes: Predictions,
    household: NDArray,
    settings: IncomeSettings,
) -> tuple[pa.Table, pa.Table]:
    """The lines in node order, and the households in the order of their codes."""
    count = len(household)
    bank = (labels.high[:count] >= 0) & (not settings.hide_clients)
    none = ~(bank | predictions.reached)
    bar = settings.tau if settings.method == "bayes" else settings.threshold

    high = np.where(bank, labels.high[:count] == 1, predictions.score > bar) & ~none
    best_band = np.where(labels.allowed_bands(high), predictions.bands, -1).argmax(axis=1)
    band = np.where(bank, labels.band[:count], best_band)
    p_high = np.where(bank, high, predictions.p_high)
    lines = pa.table(
        {
            "category": pa.array(["low", "high"]).take(pa.array(high.astype(np.int8), mask=none)),
            "band": pa.array((band + 1).astype(np.int16), mask=none),
            "p_high": pa.array(p_high, mask=none),
            "p_lower": pa.array(bayes.score, mask=none | ~bayes.reached),
            "source": pa.array(["inferred", "bank", "none"]).take(bank + 2 * none),
            "likely_high": pa.array(high | (p_high > settings.recall_threshold), mask=none),
        }
    )
    return lines, household_income(lines, household)


def household_income(members: pa.Table, household: NDArray) -> pa.Table:
    """Each household's row: `high_lines`, and its best-off member's income columns.

    `members` has the published category, band, p_high and source, in any order of rows, and
    `household` their households, as codes from 0 with no gaps. The best-off member has the highest
    category, then band, then `p_high`, and the bank's word goes before an estimate. Members who
    still tie have the same row.
    """
    high, bank = (
        pc.equal(members[column], value).fill_null(False).to_numpy()
        for column, value in (("category", "high"), ("source", "bank"))
    )
    band, p_high = (members[column].fill_null(0).to_numpy() for column in ("band", "p_high"))
    standing = 2.0 * (high * BANDS + band) + p_high + 1e-9 * bank
    best = members.select(["category", "band", "p_high", "source"]).take(
        _first_best(household, standing)
    )
    return best.add_column(0, "high_lines", pa.array(np.bincount(household, high).astype(np.int32)))


def _first_best(group: NDArray, value: NDArray) -> NDArray:
    """For each group, the first position that holds its largest value."""
    best = np.full(group.max(initial=-1) + 1, -np.inf)
    np.maximum.at(best, group, value)
    rows = np.flatnonzero(value == best[group])
    first = np.full(len(best), len(group))
    np.minimum.at(first, group[rows], rows)
    return first
