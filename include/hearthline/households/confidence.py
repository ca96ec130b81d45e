"""Estimate each line's confidence: the probability that it is in the right household.

For a line with housemates, it is the probability that it lives with at least half of them. For a
line on its own, it is the probability that it lives with no other subscriber.
"""

import numpy as np

from hearthline.graph.groups import at_both_ends, group_sizes, same
from hearthline.graph.window import Floats, Int32s, Window
from hearthline.households.detection import Grouping, Hints
from hearthline.logistic import logit, sigmoid

# These were chosen on the cities of two generators, to make confidence match the truth.
TEMPER = 0.9  # of the log-odds of a line's best tie: signals overlap, so the model is too sure
OTHER_TIES = 0.25  # the weight of its mean tie to its housemates, beside its best one
WELL_HEARD = 3  # contacts outside the home; with fewer, a line may only seem to live alone
BARELY_SEEN = (1, 4)  # levels of presence below which its places tell little
FOUND_BY_ACCOUNT = 0.6  # of couples with accounts who never call each other
SAME_USER = 0.97  # that two lines linked as one person at least share a home


def line_confidence(
    window: Window, presence: Floats, household: Int32s, grouping: Grouping, hints: Hints
) -> Floats:
    size, inside = group_sizes(household), same(household, grouping.a, grouping.b)
    overruled = same(grouping.household, grouping.a, grouping.b) & ~inside
    chance = grouping.chance * ~overruled
    best, total, rivals = np.zeros(len(size), np.float32), np.zeros(len(size)), np.zeros(len(size))
    ties = np.flatnonzero(inside)
    for line, other in ((grouping.a, grouping.b), (grouping.b, grouping.a)):
        np.maximum.at(best, line[ties], chance[ties])
        total += np.bincount(line[ties], chance[ties], len(size))
        # A rival home counts once, however many of its lines are tied to this one.
        rivals -= np.bincount(line, np.log1p(-0.999 * chance / size[other]), len(size))
    belongs = sigmoid(TEMPER * logit(best))
    belongs -= OTHER_TIES * np.maximum(0, belongs - total / np.maximum(1, size - 1))
    alone = np.exp(-rivals) * no_hidden_housemate(window, presence, household)
    confidence = np.where(size > 1, belongs, alone).astype(np.float32)

    # A person's other lines are housemates too, and may be half of them.
    counts = hints.line_counts()
    own_half = (counts > 1) & (2 * (counts - 1) >= np.bincount(household, counts)[household] - 1)
    confidence[own_half] = np.maximum(confidence[own_half], SAME_USER)
    confidence[hints.together[same(household, *hints.together.T)]] = 1
    return confidence


def no_hidden_housemate(window: Window, presence: Floats, household: Int32s) -> Floats:
    """The chance that a line found alone has no housemate whom nothing ties it to.

    Quiet lines are found alone more often than others, and the excess must live with someone.
    And where many housemates in larger homes never call each other, many couples do not either.
    """
    pairs, lines, size = window.pairs, len(household), group_sizes(household)
    single = size == 1
    tied = np.flatnonzero(pairs.b < lines)
    tied = tied[same(household, pairs.a[tied], pairs.b[tied])]
    outward = np.ones(len(pairs), np.int32)
    outward[tied] = 0
    contacts = at_both_ends(pairs, window.nodes, outward)
    seen = np.searchsorted(BARELY_SEEN, presence)
    kind = seen * (WELL_HEARD + 1) + np.minimum(contacts[:lines], WELL_HEARD)
    best_known = kind == seen.max(initial=0) * (WELL_HEARD + 1) + WELL_HEARD
    usual = (single[best_known].sum() + 1) / (best_known.sum() + 2)
    found_alone = (np.bincount(kind, single) + 10 * usual) / (np.bincount(kind) + 10)
    truly = np.minimum(1, usual / found_alone)[kind]

    large = (size[size > 2] - 1).sum() / 2
    silent = 1 - ((size[pairs.a[tied]] > 2).sum() + 1) / (large + 1)
    found_anyway = FOUND_BY_ACCOUNT * (window.lines.account >= 0).sum() / max(1, lines)
    lost_couples = (1 - found_anyway) * silent * (size == 2).sum()
    hosts = (1 - truly[single]).sum() * single.sum() / max(1, (1 / size).sum())
    return truly * (1 - min(0.5, (lost_couples + hosts) / (single.sum() + 1)))
