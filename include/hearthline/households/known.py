"""Use the homes of a survey: fit to half, score on the other half, then apply all as evidence."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.groups import group_sizes, same
from hearthline.graph.window import Floats, Int32s, Lines
from hearthline.households.detection import Figures
from hearthline.households.scoring import NO_SURVEY, pair_counts, pairwise_f1

# Chosen values, checked only through the accuracy on generated cities.
SURE = 0.9  # a pair with a higher probability is taken as housemates, whatever the survey says
# A survey is taken to leave out some lines of its homes if more than this share of its lines' sure
# ties lead to lines that it doesn't list.
MOST_UNLISTED = 0.15
SURVEY = 6.0  # the log-odds that the survey adds or takes away: odds of about 400 to 1
RESAMPLES = 400  # of the bootstrap; the interval's ends are then steady to about 0.002


class KnownHomes:
    def __init__(self, lines: Lines, known: Int32s, largest_home: int) -> None:
        self._lines = lines
        self.home = np.where(group_sizes(known) <= largest_home, known, -1)
        listed = self.home >= 0
        digest = np.zeros(self.home.max(initial=0) + 1, np.uint64)
        np.maximum.at(digest, self.home[listed], lines.key[listed])
        self.held_out = listed & (digest[self.home] % 2 == 1)
        self._taught = np.where(self.held_out, -1, self.home)

    def labels(self, a: Int32s, b: Int32s) -> Floats:
        """1 or 0 for a pair with a line in a home that may be learned from, else NaN."""
        taught = (self._taught[a] >= 0) | (self._taught[b] >= 0)
        return np.where(taught, same(self._taught, a, b), np.float32("nan"))

    def lists_whole_homes(self, a: Int32s, b: Int32s, chance: Floats) -> bool:
        """Whether the survey seems to name every line of its homes."""
        ends = self._known_ends(a, b)[chance > SURE]
        return bool((ends == 1).sum() <= MOST_UNLISTED * (ends + (ends == 2)).sum())

    def with_survey(
        self, a: Int32s, b: Int32s, log_odds: Floats, doubt: Floats, whole: bool
    ) -> Floats:
        """The log-odds with the survey as evidence. It ages, so `doubt` can outweigh it."""
        parted = self._known_ends(a, b) >= (1 if whole else 2)
        return np.where(
            same(self.home, a, b),
            np.maximum(log_odds, SURVEY - doubt),
            log_odds - np.float32(SURVEY) * parted,
        )

    def held_out_pairs(self, household: Int32s, whole: bool) -> pa.Table:
        """Each held-out line's housemates, counted as `scoring.SURVEY_COUNTS` describes."""
        counted = (self.home >= 0) | whole
        (right, claimed, true), (account_right, account_claimed, _) = (
            pair_counts(np.where(counted, found, -1), self.home)[:, self.held_out]
            for found in (household, self._lines.account)
        )
        lines = np.flatnonzero(self.held_out)
        columns = [lines, true, claimed, right, account_claimed, account_right]
        return pa.table(columns, schema=NO_SURVEY.schema)

    def score(self, surveyed: pa.Table, figures: Figures) -> Figures:
        """Add the pairwise F1 of `held_out_pairs`, and the same for billing accounts.

        The interval is a Bayesian bootstrap over homes, since the pairs of a home are not
        independent. One made-up wrong pair and one right one keep it open for a small survey.
        """
        home = np.unique(self.home[self.held_out], return_inverse=True)[1]

        def by_home(*names: str) -> NDArray[np.float64]:
            return np.array([np.bincount(home, surveyed[name].to_numpy()) for name in names])

        ours = by_home("correct", "claimed", "true_pairs")
        accounts = by_home("account_correct", "account_claimed", "true_pairs")
        kinds, homes = np.unique(np.c_[ours, [2, 2, 2], [0, 0, 2]], axis=1, return_counts=True)
        weights = np.random.default_rng(0).gamma(homes, size=(RESAMPLES, len(homes)))
        resampled = [pairwise_f1(*kinds @ weight) for weight in weights]
        f1, (low, high) = pairwise_f1(*ours.sum(axis=1)), np.quantile(resampled, [0.025, 0.975])
        return replace(
            figures,
            held_out_f1=round(f1, 4),
            held_out_f1_low=round(min(f1, float(low)), 4),
            held_out_f1_high=round(max(f1, float(high)), 4),
            account_f1=round(pairwise_f1(*accounts.sum(axis=1)), 4),
        )

    def _known_ends(self, a: Int32s, b: Int32s) -> NDArray[np.int8]:
        listed = (self.home >= 0).astype(np.int8)
        return listed[a] + listed[b]
