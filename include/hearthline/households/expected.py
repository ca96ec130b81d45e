"""Estimate the month's pairwise F1 without labels, and say which feed would raise it most."""

import numpy as np

from hearthline.graph.groups import group_sizes, same
from hearthline.graph.window import Int32s
from hearthline.households.confidence import no_hidden_housemate
from hearthline.households.facts import Profiles
from hearthline.households.linkage import ScoredPairs
from hearthline.households.scoring import pairwise_f1
from hearthline.households.weighing import Weighing

# The pairs missed for each line wrongly left alone. It is 1 in a couple and 2 in a home of three.
HOUSEMATES = 1.5
LOW_F1 = 0.85  # below it, about one pair in six is wrong or missing
# Below this presence in the window, the median line is seen at home less than twice a week.
THIN_PRESENCE = 26 / 90


def expected_f1(
    profiles: Profiles, household: Int32s, pairs: ScoredPairs, unreached: float, line_counts: Int32s
) -> float:
    """The pairwise F1 if each pair's chance is right.

    `unreached` is the expected number of housemate pairs that were never weighed. Each of `pairs`'
    lines stands for `line_counts` lines of one person, which are taken to be rightly linked.
    """
    counts, inside = line_counts.astype(np.float64), same(household, pairs.a, pairs.b)
    likely = pairs.chance * counts[pairs.a] * counts[pairs.b]
    right = (counts * (counts - 1)).sum() / 2 + likely[inside].sum()

    # Two estimates of the missed pairs are averaged. The model's own errs high where lines are
    # well seen, and cannot see silent lines. The other counts only lines wrongly left alone.
    lines_per_pair = counts.mean() ** 2
    by_model = likely[~inside].sum() + unreached * lines_per_pair
    hidden = 1 - no_hidden_housemate(profiles.window, profiles.stays.presence, household)
    by_lone_lines = HOUSEMATES * hidden[group_sizes(household) == 1].sum() * lines_per_pair
    size = np.bincount(household, counts)
    claimed, missed = (size * (size - 1)).sum() / 2, (by_model + by_lone_lines) / 2
    return round(pairwise_f1(right, claimed, right + missed), 4)


def accuracy_notes(profiles: Profiles, weighing: Weighing, f1: float | None) -> list[str]:
    """Warnings in plain words. There are none for a month that went well."""
    notes = []
    if weighing.places_misread:
        notes.append(
            "Most lines that share a small account seem to sleep in different places. Check that "
            "each record's antenna is that of its own line, and that `antennas` gives each cell's "
            "position or site."
        )
    advice = f"What would help most is {_best_help(profiles)}."
    if weighing.taught_by == "nothing":
        notes.append(
            "There was too little to learn from, so households follow fixed rules of thumb, "
            "and their confidence is only a rough guide."
        )
    elif f1 is None:
        notes.append(
            "Households were found without usable antennas. Many are probably wrong or incomplete, "
            f"their expected F1 cannot be estimated, and confidence is too high. {advice}"
        )
    elif f1 < LOW_F1:
        notes.append(
            "Many households are probably wrong or incomplete: their expected F1 is low, at "
            f"{f1:.2f} where 1 is perfect. {advice}"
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
