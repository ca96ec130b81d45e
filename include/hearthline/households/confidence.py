"""How far to trust each line's place in its household.

For a line with housemates, it is the probability that it lives with at least half of them. For a
line on its own, it is the probability that it lives with no other subscriber.
"""

import numpy as np

from hearthline.graph.groups import group_sizes, same
from hearthline.graph.window import Int32s, Window
from hearthline.households.detection import Floats, Grouping, Hints

WELL_HEARD = 3  # contacts outside the home; with fewer, a line may only seem to live alone
SAME_USER = 0.97  # that two lines linked as one person at least share a home
FOUND_OTHERWISE = 0.5  # of couples who never call each other, by an account or a contact


def line_confidence(window: Window, household: Int32s, grouping: Grouping, hints: Hints) -> Floats:
    size, inside = group_sizes(household), same(household, grouping.a, grouping.b)
    overruled = same(grouping.household, grouping.a, grouping.b) & ~inside
    chance = grouping.chance * ~overruled
    belongs, rivals = np.zeros(len(size), np.float32), np.zeros(len(size))
    for line, other in ((grouping.a, grouping.b), (grouping.b, grouping.a)):
        np.maximum.at(belongs, line, chance * inside)
        # A rival home counts once, however many of its lines are tied to this one.
        rivals -= np.bincount(line, np.log1p(-0.999 * chance / size[other]), len(size))
    alone = np.exp(-rivals) * _nobody_unseen(window, household, size)
    confidence = np.where(size > 1, belongs, alone).astype(np.float32)
    # A person's other lines are housemates too, and may be half of them.
    counts = hints.line_counts()
    own_half = (counts > 1) & (2 * (counts - 1) >= np.bincount(household, counts)[household] - 1)
    confidence[own_half] = np.maximum(confidence[own_half], SAME_USER)
    confidence[hints.together[same(household, *hints.together.T)]] = 1
    return confidence


def _nobody_unseen(window: Window, household: Int32s, size: Int32s) -> Floats:
    """The chance that a line on its own has no housemate whom nothing links it to.

    Quiet lines are found alone more often than others, and the excess must live with someone.
    And where many housemates in larger homes never call each other, many couples do not either.
    """
    pairs, lines, single = window.pairs, len(size), size == 1
    tied = np.flatnonzero(pairs.b < lines)
    tied = tied[same(household, pairs.a[tied], pairs.b[tied])]
    contacts = np.zeros(window.nodes, np.int64)
    for end in (pairs.a, pairs.b):
        contacts += np.bincount(end, minlength=window.nodes)
        contacts -= np.bincount(end[tied], minlength=window.nodes)
    heard = np.minimum(contacts[:lines], WELL_HEARD)
    found_alone = (np.bincount(heard, single, WELL_HEARD + 1) + 1) / (
        np.bincount(heard, minlength=WELL_HEARD + 1) + 2
    )
    truly = np.minimum(1, found_alone[WELL_HEARD] / found_alone)[heard]

    large = (size[size > 2] - 1).sum() / 2
    silent = 1 - ((size[pairs.a[tied]] > 2).sum() + 1) / (large + 1)
    lost_couples = (1 - FOUND_OTHERWISE) * silent * (size == 2).sum()
    hosts = (1 - truly[single]).sum() * single.sum() / max(1, (1 / size).sum())
    return truly * (1 - min(0.5, (lost_couples + hosts) / (single.sum() + 1)))
