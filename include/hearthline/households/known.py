"""Homes that a survey gave: learn from half, score on the other half, and heed them all."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import dense_codes, group_sizes, pair_keys, same
from hearthline.graph.window import Int32s, Lines
from hearthline.households.detection import Floats

SURE = 0.9
MOST_UNLISTED = 0.15  # of known lines' sure ties, more lead to unknown lines in a partial survey
SURVEY = 6.0  # what a survey's word is worth, in log-odds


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

    def heeded(self, a: Int32s, b: Int32s, log_odds: Floats, whole: bool) -> Floats:
        """The log-odds once the survey is heard. It ages, so evidence can outweigh it."""
        parted = self._known_ends(a, b) >= (1 if whole else 2)
        return np.where(
            same(self.home, a, b),
            np.maximum(log_odds, SURVEY),
            log_odds - np.float32(SURVEY) * parted,
        )

    def scores(self, household: Int32s, whole: bool) -> dict[str, float]:
        """Pairwise F1 of the held-out lines' pairs, and the same for billing accounts."""
        counted = (self.home >= 0) | whole

        def f1(found: Int32s) -> float:
            both = np.unique(pair_keys(found, self.home + 1), return_inverse=True)[1]
            right, claimed, true = (
                int((group_sizes(np.where(counted, codes, -1))[self.held_out] - 1).sum())
                for codes in (both, found, self.home)
            )
            return round(2 * right / (claimed + true), 4) if claimed + true else 1.0

        account, alone = self._lines.account, np.arange(len(self._lines))
        accounts = dense_codes(np.where(account >= 0, len(alone) + account, alone))
        return {"held_out_f1": f1(household), "account_f1": f1(accounts)}

    def _known_ends(self, a: Int32s, b: Int32s) -> NDArray[np.int8]:
        listed = (self.home >= 0).astype(np.int8)
        return listed[a] + listed[b]
