"""Find the month's households, by whichever method the settings choose."""

import pyarrow as pa

from hearthline.graph.groups import commonest, dense_codes, same
from hearthline.graph.places import home_antennas
from hearthline.graph.window import Window
from hearthline.households.confidence import line_confidence
from hearthline.households.corrections import corrected
from hearthline.households.detection import Detection, Hints
from hearthline.households.learned import learned_groups
from hearthline.households.published import published_groups, tie_evidence
from hearthline.settings.households import HouseholdSettings

__all__ = ["Detection", "Hints", "detect"]


def detect(window: Window, hints: Hints, settings: HouseholdSettings) -> Detection:
    home = home_antennas(window)
    if settings.method == "learned":
        grouping = learned_groups(window, hints, settings)
    else:
        grouping = published_groups(window, home, settings)
    household = dense_codes(corrected(grouping, hints))
    inside = same(household, grouping.a, grouping.b)
    a, b = grouping.a[inside], grouping.b[inside]
    weight = grouping.weight[inside]
    confidence = line_confidence(window, household, grouping, hints)
    mean = round(float(confidence.sum(dtype=float)) / max(1, len(confidence)), 4)
    return Detection(
        household=household,
        community=commonest(household, grouping.community),
        home_antenna=commonest(household, home),
        confidence=confidence,
        ties=pa.table({"a": a, "b": b, "weight": weight, **tie_evidence(window, a, b)}),
        links=grouping.links,
        figures={"method": settings.method, "mean_confidence": mean, **grouping.figures},
        notes=grouping.notes,
    )
