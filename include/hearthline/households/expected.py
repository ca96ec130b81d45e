"""How good the month's households probably are, without labels, and what would make them better."""

import numpy as np

from hearthline.graph.groups import same
from hearthline.graph.window import Int32s
from hearthline.households.facts import Profiles
from hearthline.households.linkage import ScoredPairs
from hearthline.households.scoring import pairwise_f1
from hearthline.households.weighing import Weighing

LOW_F1 = 0.85  # below it, about one pair in six is wrong or missing
# Below this presence in the window, the median line is seen at home less than twice a week.
THIN_PRESENCE = 26 / 90


def expected_f1(
    household: Int32s, pairs: ScoredPairs, unreached: float, line_counts: Int32s
) -> float:
    """The pairwise F1 if each pair's chance is right.

    `unreached` is the expected number of housemate pairs that were never weighed. Each of `pairs`'
    lines stands for `line_counts` lines of one person, which are taken to be rightly linked.
    """
    counts = line_counts.astype(np.float64)
    likely = pairs.chance * counts[pairs.a] * counts[pairs.b]
    own, size = (counts * (counts - 1)).sum() / 2, np.bincount(household, counts)
    right = own + likely[same(household, pairs.a, pairs.b)].sum()
    true = own + likely.sum() + unreached * (counts.sum() / max(1, len(counts))) ** 2
    return round(pairwise_f1(right, (size * (size - 1)).sum() / 2, true), 4)


def accuracy_notes(profiles: Profiles, weighing: Weighing, f1: float | None) -> list[str]:
    """Warnings in plain words. There are none for a month that went well."""
    notes = []
    if weighing.places_misread:
        notes.append(
            "Most lines that share a small account seem to sleep in different places. Check that "
            "each record's antenna is that of its own line, and that `antennas` gives each cell's "
            "position or site."
        )
    if f1 is None:
        notes.append(
            "There was too little to learn from, so households follow fixed rules of thumb, "
            "and their confidence is only a rough guide."
        )
    elif f1 < LOW_F1 or weighing.taught_by not in ("places", "addresses"):
        basis = "" if weighing.taught_by == "places" else "Without usable antennas this is rough. "
        notes.append(
            f"Many households are probably wrong or incomplete: their expected F1 is {f1:.2f}, "
            f"where 1 is perfect. {basis}What would help most is {_best_help(profiles)}."
        )
    return notes


def _best_help(profiles: Profiles) -> str:
    """The first missing feed, in the order of their worth in `python -m benchmarks.households`."""
    window, presence = profiles.window, profiles.stays.presence
    days = window.last_day + 1 - min(window.month_starts, default=0)
    if not presence.any():
        return "the `locations` feed, or the antenna of each call in `cdr`"
    if np.isnan(window.antennas.latitude).mean() > 0.5 and profiles.cells.cell.size:
        return "the `antennas` feed, with each cell's position or site"
    if (window.lines.account < 0).all():
        return "the `account` column of `subscribers`"
    if np.median(presence) < THIN_PRESENCE * days:
        return "a `locations` feed that sees every line on most nights, whether or not it calls"
    if (window.lines.address < 0).mean() > 0.5:
        return "the `address` column of `subscribers`"
    return "a survey of a few hundred homes, in `known_households`"
