"""The methods `ties` and `location`: fixed weights, Louvain, then homes inside each community."""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph import louvain
from hearthline.graph.groups import (
    calling_pairs,
    distinct_pairs,
    pair_ends,
    pair_keys,
    pairs_within,
    rows_of,
    same,
    symmetric,
)
from hearthline.graph.places import home_antennas, shared_nights
from hearthline.graph.window import Int32s, Window
from hearthline.households.detection import Figures, Grouping, links_table
from hearthline.logistic import sigmoid
from hearthline.settings.households import HouseholdSettings

NO_ANTENNAS = (
    "The feeds name no antennas, and this method finds no homes without them. "
    "Set households.method to learned."
)


def tie_evidence(window: Window, a: Int32s, b: Int32s) -> dict[str, NDArray]:
    """The three published signals of some pairs of subscribers."""
    pairs = window.pairs
    calls = np.append(pairs.events(), np.int32(0))
    return {
        "calls": calls[rows_of(pair_keys(pairs.a, pairs.b), a, b)],
        "nights": shared_nights(window, a, b),
        "shared_account": same(window.lines.account, a, b),
    }


def tie_weight(evidence: dict[str, NDArray], settings: HouseholdSettings) -> NDArray[np.float64]:
    c = np.minimum(1.0, np.log1p(evidence["calls"]) / np.log1p(settings.kappa))
    n, s = evidence["nights"] >= settings.min_nights, evidence["shared_account"]
    weight = (
        c * (settings.weight_calls + settings.weight_calls_nights * n)
        + s * (settings.weight_account + settings.weight_calls_account * c)
        + n * (settings.weight_nights + settings.weight_nights_account * s)
    )
    return weight.round(9)  # so that a sum which equals τ on paper reaches it


def fixed_weight_groups(window: Window, settings: HouseholdSettings) -> Grouping:
    """`window` has sites for antennas."""
    # NetworkX is slow to import, and the default method doesn't need it.
    from hearthline.households.splits import split_groups

    lines = len(window.lines)
    accounts = pairs_within(window.lines.account, settings.small_group)
    a, b = pair_ends(distinct_pairs(calling_pairs(window), accounts))
    evidence = tie_evidence(window, a, b)
    weight = tie_weight(evidence, settings)
    community = louvain(symmetric(lines, a, b, weight), settings.resolution).astype(np.int32)
    if settings.method == "ties":
        joins, min_side, max_size = weight >= settings.tau, settings.min_side, settings.max_size
    else:
        joins, min_side, max_size = same(home_antennas(window), a, b), None, settings.small_group
    joins &= same(community, a, b)
    strength = weight[joins] + 1e-12 * evidence["nights"][joins]  # nights order equal weights
    household = split_groups(lines, a[joins], b[joins], strength, min_side, max_size)
    listed = joins | (weight >= settings.tau)
    stored = weight.astype(np.float32)
    links = links_table(a=a[listed], b=b[listed], weight=stored[listed])
    # These methods know no probabilities. The score is a half at τ, and 0.9 one unit above.
    score = sigmoid(2.2 * (stored - settings.tau))
    notes = [] if len(window.places.antenna) else [NO_ANTENNAS]
    return Grouping(
        household, community, a, b, stored, score, links, Figures(settings.method), notes
    )
