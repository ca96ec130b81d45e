"""The `learned` method: weigh candidate pairs with models fitted to this month, then merge."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from hearthline.graph import louvain
from hearthline.graph.groups import (
    Keys,
    pair_ends,
    pairs_within,
    rows_of_keys,
    same,
    symmetric,
)
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Floats, Int32s
from hearthline.households.detection import Figures, Grouping, Hints, links_table
from hearthline.households.expected import accuracy_notes, expected_f1
from hearthline.households.facts import Profiles
from hearthline.households.known import KnownHomes
from hearthline.households.linkage import ScoredPairs, merge_lines
from hearthline.households.model import TOPICS
from hearthline.households.scoring import NO_SURVEY
from hearthline.households.weighing import Weighing, weigh_candidates
from hearthline.logistic import logit, sigmoid
from hearthline.settings.households import HouseholdSettings

# Chosen values, checked only through the accuracy on generated cities.
NEGLIGIBLE = 0.05  # a less likely pair is not stored, and a call alone weighs this in Louvain
# Log-odds for having surely shared a home last month, or not. They are small because last month's
# window holds much the same records.
WERE_TOGETHER, WERE_APART = 0.8, -0.6
# More log-odds for a silent line, halved at this many calls and texts. In the roughest generated
# cities it saves a quarter of the needless ID changes, and costs about 0.01 of F1.
HYSTERESIS, QUIET_TRAFFIC = 2.0, 20
STAYING = 0.97  # the chance that last month's housemates still are, with nothing new to go on
SEEN_APART = 5.0  # what a unit of the signal `apart` takes off older knowledge, in log-odds


def learned_groups(profiles: Profiles, hints: Hints, settings: HouseholdSettings) -> Grouping:
    lines, largest = len(profiles.window.lines), settings.largest_home
    known = KnownHomes(profiles.window.lines, hints.known, largest)
    hinted = [pairs_within(codes, largest) for codes in (hints.previous, hints.known)]
    with threadpool_limits(1):  # sums in one order, whatever the machine
        weighing = weigh_candidates(profiles, known, hinted)
    profiles.release_comparisons()
    pairs = weighing.pairs
    a, b = pair_ends(pairs.keys)

    unaided = _scored(weighing, lines)
    figures = Figures("learned", taught_by=weighing.taught_by, candidates=weighing.candidates)
    whole = known.lists_whole_homes(a, b, unaided.chance)
    surveyed = NO_SURVEY
    if known.held_out.any():  # last month's result holds these homes, so score without it
        unaided_homes = merge_lines(unaided, settings.min_probability, largest)
        surveyed = known.held_out_pairs(unaided_homes, whole)
        figures = known.score(surveyed, figures)
    doubt = SEEN_APART * pairs.apart
    remembered = _with_last_month(profiles, hints, a, b, pairs.log_odds, doubt)
    final = known.with_survey(a, b, remembered, doubt, whole)
    chance = sigmoid(final)
    scored = replace(unaided, chance=chance)
    likely = np.maximum(chance, unaided.chance) >= NEGLIGIBLE

    def merge() -> tuple[Int32s, float | None]:
        steadied = sigmoid(final + _hysteresis(profiles, hints, a, b, doubt))
        homes = merge_lines(replace(unaided, chance=steadied), settings.min_probability, largest)
        if weighing.taught_by not in (
            "places",
            "addresses",
        ):  # others can't tell kin from housemates
            return homes, None
        return homes, expected_f1(profiles, homes, scored, weighing.unreached, hints.line_counts())

    community, (household, f1) = side_by_side(
        lambda: _communities(lines, weighing.linked, pairs.keys[likely], chance[likely], settings),
        merge,
    )
    figures = replace(figures, expected_f1=f1)
    notes = accuracy_notes(profiles, weighing, f1)

    listed = np.flatnonzero(likely | same(household, a, b))
    reasons = dict(zip(TOPICS, pairs.parts.take(listed, axis=0).T, strict=True)) | {
        "last_month": (remembered - pairs.log_odds)[listed],
        "survey": (final - remembered)[listed],
    }
    links = links_table(
        a=a[listed],
        b=b[listed],
        weight=chance[listed],
        probability=chance[listed],
        **{name: part.round(1) for name, part in reasons.items()},
    )
    return Grouping(household, community, a, b, chance, chance, links, figures, notes, surveyed)


def _scored(weighing: Weighing, lines: int) -> ScoredPairs:
    """The pairs on this month's evidence alone, and each one's weight (`say`) in average linkage.

    That two lines are not linked counts against merging their groups only as far as it is
    surprising: less where many housemates are not linked, and where the two lines' places agree.
    """
    pairs = weighing.pairs
    a, b = pair_ends(pairs.keys)
    chance = sigmoid(pairs.log_odds) * ~pairs.hinted
    if not weighing.by_place:
        return ScoredPairs(lines, a, b, chance, np.ones_like(chance))
    # These constants were chosen on generated cities, where results are flat around them.
    excuse = np.float32(4 * np.log(min(weighing.unlinked_share, 0.6)) + 4)
    surprise = sigmoid(-excuse - np.minimum(pairs.log_odds + pairs.crowd, 2))
    say = np.where(pairs.linked, 1, chance + (1 - chance) * surprise)
    return ScoredPairs(lines, a, b, chance, say, float(sigmoid(np.array(2 - excuse))))


def _with_last_month(
    profiles: Profiles, hints: Hints, a: Int32s, b: Int32s, log_odds: Floats, doubt: Floats
) -> Floats:
    """Lean a little towards last month's result, and keep it where a line has gone quiet."""
    sure = np.minimum(hints.previous_confidence[a], hints.previous_confidence[b])
    sure *= np.minimum(hints.previous[a], hints.previous[b]) >= 0
    together = same(hints.previous, a, b)
    remembered = log_odds + sure * np.where(together, WERE_TOGETHER, WERE_APART).astype(np.float32)
    rows = np.flatnonzero(together)
    traffic = np.minimum(profiles.traffic[a[rows]], profiles.traffic[b[rows]])
    floor = logit(STAYING * sure[rows]) - np.log1p(traffic) - doubt[rows]
    remembered[rows] = np.maximum(remembered[rows], floor)
    return remembered


def _hysteresis(profiles: Profiles, hints: Hints, a: Int32s, b: Int32s, doubt: Floats) -> Floats:
    """Log-odds towards last month's result, for merging only: a changed ID has a cost to users.

    One call more or less can tip a quiet line either way, so this grows as traffic falls.
    """
    listed = np.minimum(hints.previous[a], hints.previous[b]) >= 0
    quiet = QUIET_TRAFFIC / (QUIET_TRAFFIC + np.minimum(profiles.traffic[a], profiles.traffic[b]))
    side = np.where(same(hints.previous, a, b), np.exp(-doubt), -1)
    return (HYSTERESIS * quiet * side * listed).astype(np.float32)


def _communities(
    lines: int, linked: Keys, likely: Keys, chance: Floats, settings: HouseholdSettings
) -> Int32s:
    """Louvain on the likely pairs' chances, with a small weight for any other link."""
    others = linked[rows_of_keys(likely, linked) < 0]
    keys = np.r_[likely, others]
    weight = np.maximum(np.r_[chance, np.zeros(len(others), np.float32)], NEGLIGIBLE)
    order = np.argsort(keys, kind="stable")
    graph = symmetric(lines, *pair_ends(keys[order]), weight[order])
    return louvain(graph, settings.resolution).astype(np.int32)
