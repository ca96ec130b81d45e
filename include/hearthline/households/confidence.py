"""How far to trust each line's place in its household."""

import numpy as np

from hearthline.graph.groups import group_sizes
from hearthline.graph.window import Int32s, Window
from hearthline.households.detection import Floats, Grouping, Hints


def line_confidence(window: Window, household: Int32s, grouping: Grouping, hints: Hints) -> Floats:
    strongest = np.zeros(len(household), np.float32)
    for end in (grouping.a, grouping.b):
        np.maximum.at(strongest, end, grouping.chance)
    return np.where(group_sizes(household) > 1, strongest, 1 - strongest).astype(np.float32)
