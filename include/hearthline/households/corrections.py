"""Apply the `corrections` feed, which says that two lines live together or apart.

Where they contradict each other `apart` wins, since wrongly joining two people does more harm
than wrongly parting them; and a newer `together` wins over an older one.
"""

from collections import defaultdict

import numpy as np

from hearthline.graph.groups import same
from hearthline.graph.window import Int32s
from hearthline.households.detection import Grouping, Hints


def corrected(grouping: Grouping, hints: Hints) -> Int32s:
    """Rebuild the households that corrections touch: `together` first, then their own ties.

    Ties are taken strongest first, and any that would join two lines declared apart is skipped.
    """
    household, a, b = grouping.household, grouping.a, grouping.b
    named = np.concatenate([hints.together, hints.apart]).ravel()
    if not len(named):
        return household
    touched = np.isin(household, household[named])
    ties = np.flatnonzero(touched[a] & same(household, a, b))
    ties = ties[np.argsort(-grouping.weight[ties], kind="stable")]
    joins = np.concatenate([hints.together[::-1], np.column_stack([a[ties], b[ties]])])

    barred = defaultdict(set)
    for one, two in hints.apart.tolist():
        barred[one].add(two)
        barred[two].add(one)
    groups = {line: {line} for line in np.flatnonzero(touched).tolist()}
    for one, two in joins.tolist():
        small, large = sorted((groups[one], groups[two]), key=len)
        if small is not large and all(barred[line].isdisjoint(large) for line in small):
            large |= small
            groups.update(dict.fromkeys(small, large))
    household = household.copy()
    household[touched] = [len(household) + min(group) for group in groups.values()]
    return household
