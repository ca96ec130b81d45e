"""The published rows: one per line, and one per household."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.income.guesses import Guesses
from hearthline.income.labels import BANDS, Labels
from hearthline.settings.income import IncomeSettings


def publish(
    labels: Labels, guesses: Guesses, bayes: Guesses, household: NDArray, settings: IncomeSettings
) -> tuple[pa.Table, pa.Table]:
    """The lines in node order, and the households in the order of their codes."""
    count = len(household)
    bank = (labels.high[:count] >= 0) & (not settings.hide_clients)
    none = ~(bank | guesses.reached)
    bar = settings.tau if settings.method == "bayes" else settings.threshold

    high = np.where(bank, labels.high[:count] == 1, guesses.score > bar) & ~none
    best_band = np.where(labels.allowed_bands(high), guesses.bands, -1).argmax(axis=1)
    band = np.where(bank, labels.band[:count], best_band)
    p_high = np.where(bank, high, guesses.p_high)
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

    # Best off: by category, then band, then probability, then the bank's word over an estimate.
    standing = np.where(none, -1, 2 * (high * BANDS + band) + p_high + 1e-9 * bank)
    households = lines.select(["category", "band", "p_high", "source"]).take(
        _first_best(household, standing)
    )
    high_lines = np.bincount(household, high).astype(np.int32)
    return lines, households.add_column(0, "high_lines", pa.array(high_lines))


def _first_best(group: NDArray, value: NDArray) -> NDArray:
    """For each group, the first position that holds its largest value."""
    best = np.full(group.max(initial=-1) + 1, -np.inf)
    np.maximum.at(best, group, value)
    rows = np.flatnonzero(value == best[group])
    first = np.full(len(best), len(group))
    np.minimum.at(first, group[rows], rows)
    return first
