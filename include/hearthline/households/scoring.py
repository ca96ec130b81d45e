"""Score households against the true homes: pairwise precision, recall and F1, and ID stability."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from hearthline.disclosure import rounded_count
from hearthline.findings import SMALLEST_GROUP
from hearthline.segments import Population

Codes = NDArray[np.int64]

# For each held-out line of a survey: how many housemates it truly has, how many its household
# claims and gets right, and the same if its billing account were its household.
SURVEY_COUNTS = ("true_pairs", "claimed", "correct", "account_claimed", "account_correct")
NO_SURVEY = pa.schema(dict.fromkeys(("line", *SURVEY_COUNTS), pa.int64())).empty_table()


@dataclass(frozen=True)
class Scores:
    """Pairwise scores. A share of no pairs is 1: nothing was got wrong."""

    precision: float
    recall: float
    f1: float
    exact: int  # true households found with the very same lines
    households: int  # true households
    misplaced: int  # lines outside the group that holds most of their true household


def pair_scores(found: ArrayLike, truth: ArrayLike) -> Scores:
    """Score one label per line against the true ones. Labels are numbers or text."""
    groups, homes = _encode(found, truth)
    group, home, shared = overlaps(groups, homes)
    group_size, home_size = np.bincount(groups), np.bincount(homes)
    right, claimed, true = pair_counts(groups, homes).sum(axis=1).tolist()
    together = np.zeros_like(home_size)
    np.maximum.at(together, home, shared)
    return Scores(
        precision=right / claimed if claimed else 1.0,
        recall=right / true if true else 1.0,
        f1=pairwise_f1(right, claimed, true),
        exact=int(((shared == group_size[group]) & (shared == home_size[home])).sum()),
        households=len(home_size),
        misplaced=len(homes) - int(together.sum()),
    )


def pair_counts(found: NDArray[np.integer], truth: NDArray[np.integer]) -> Codes:
    """Three rows: each line's right, claimed and true housemates. The code -1 is a line alone."""
    both = np.unique(found.astype(np.int64) << 32 | truth, return_inverse=True)[1]
    both[(found < 0) | (truth < 0)] = -1
    sizes = [np.bincount(codes + 1, minlength=1)[codes + 1] for codes in (both, found, truth)]
    return (np.array(sizes) - 1) * (np.array([both, found, truth]) >= 0)


def pairwise_f1(right: float, claimed: float, true: float) -> float:
    """F1 from numbers of pairs. With no pairs at all it is 1: nothing was got wrong."""
    return float(2 * right / (claimed + true)) if claimed + true else 1.0


def by_segment(surveyed: pa.Table, population: Population) -> list[dict[str, Any]]:
    """The rows of `household_scores`. `surveyed` has the columns of `NO_SURVEY`.

    A pair counts once at each of its lines, so one that spans two segments is in both.
    """
    if len(surveyed) < SMALLEST_GROUP:
        return []
    counts = np.array([surveyed[name].to_numpy() for name in SURVEY_COUNTS])

    def row(scope: str, segment: str, lines: int, sums: NDArray) -> dict[str, Any]:
        true, claimed, right, account_claimed, account_right = sums.tolist()
        scores = {
            "precision": right / claimed if claimed else None,
            "recall": right / true if true else None,
            "f1": pairwise_f1(right, claimed, true),
            "account_f1": pairwise_f1(account_right, account_claimed, true),
        }
        rounded = {name: score and round(score, 3) for name, score in scores.items()}
        return {"scope": scope, "segment": segment, "lines": lines, **rounded}

    return [row("overall", "all", len(surveyed), counts.sum(axis=1))] + [
        row(scope, segment, rounded_count(len(rows)), counts[:, rows].sum(axis=1))
        for scope, segment, rows in population.groups(surveyed["line"].to_numpy())
    ]


def id_change_share(
    before: tuple[ArrayLike, ArrayLike, ArrayLike], after: tuple[ArrayLike, ArrayLike, ArrayLike]
) -> float:
    """The share of lines in unchanged homes whose household ID changed between two months.

    Each month is `(line, household_id, true household)`, with every subscriber in any order. A
    home is unchanged when it has the same lines in both months.
    """
    old_line, new_line = _encode_together(before[0], after[0])
    old_id, new_id = _encode_together(before[1], after[1])
    old_home, new_home = _codes(before[2]), _codes(after[2])
    _, old, new = np.intersect1d(old_line, new_line, assume_unique=True, return_indices=True)
    was, now, shared = overlaps(old_home[old], new_home[new])
    whole = (shared == np.bincount(old_home)[was]) & (shared == np.bincount(new_home)[now])
    unchanged = np.isin(old_home[old], was[whole])
    changed = old_id[old][unchanged] != new_id[new][unchanged]
    return float(changed.mean()) if len(changed) else 0.0


def overlaps(first: NDArray[np.integer], second: NDArray[np.integer]) -> tuple[Codes, Codes, Codes]:
    """Each pair of codes that occurs together, in order, and how often it does."""
    width = int(second.max(initial=0)) + 1
    pairs, counts = np.unique(first.astype(np.int64) * width + second, return_counts=True)
    return pairs // width, pairs % width, counts


def _codes(labels: ArrayLike) -> Codes:
    """Labels as 0, 1, 2, ... Each missing label is a group of its own."""
    codes = pd.factorize(pd.Series(labels))[0].astype(np.int64)
    missing = codes < 0
    codes[missing] = codes.max(initial=-1) + 1 + np.arange(missing.sum())
    return codes


def _encode(first: ArrayLike, second: ArrayLike) -> tuple[Codes, Codes]:
    one, other = _codes(first), _codes(second)
    if len(one) != len(other):
        raise ValueError(f"Expected one label per line, but got {len(one)} and {len(other)}.")
    return one, other


def _encode_together(first: ArrayLike, second: ArrayLike) -> list[Codes]:
    parts = [pd.Series(first), pd.Series(second)]
    return np.split(_codes(pd.concat(parts)), [len(parts[0])])
