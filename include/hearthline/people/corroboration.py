"""Further evidence on second SIMs, whose worth is learned from the ones already found.

In one market a person's SIMs share contacts, cells and an account, and in another they share none.
Made-up examples can't say which, so each sign is weighed as in Fellegi and Sunter's record linkage:
by how often the likely links show it, against how often their near misses do.
"""

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import in_common, same
from hearthline.graph.places import count_days, places_of
from hearthline.graph.window import Int32s, Places, Window
from hearthline.people.contacts import contacts_of
from hearthline.people.matching import Numbers
from hearthline.people.traces import owners

LEVELS = 4  # of agreement on one sign, from none to most
# Each level is counted as if this many more pairs had it, so a rare level proves little.
SMOOTHING_PAIRS = 2.0


def signs_of(window: Window, site_of_antenna: Int32s, a: Int32s, b: Int32s) -> NDArray[np.int64]:
    """A row of levels below `LEVELS` for each sign. `window` is at the level of cells."""
    lines, ends = np.unique([a, b], return_inverse=True)
    i, j = ends.astype(np.int32)
    contacts = contacts_of(window, lines, np.ones(len(window.pairs), np.int32))
    common = np.bincount(in_common(contacts.start, contacts.node, a, b)[0], minlength=len(a))
    account = window.lines.account
    billing = np.where(same(account, a, b), 3, np.add(account[a] < 0, account[b] < 0, dtype=int))
    cells = _cell_agreement(places_of(window.places, lines), site_of_antenna, i, j)
    return np.stack([np.minimum(common, LEVELS - 1), billing, cells])


def likelihood_ratios(signs: NDArray[np.int64], linked: Numbers, missed: Numbers) -> Numbers:
    """Each pair's ratio, given how much each counts as a link and how much as a near miss."""
    ratio = np.ones(signs.shape[1])
    for levels in signs:
        counts = [np.bincount(levels, w, LEVELS) + SMOOTHING_PAIRS for w in (linked, missed)]
        ratio *= (counts[0] / counts[0].sum() / (counts[1] / counts[1].sum()))[levels]
    return ratio


def _cell_agreement(places: Places, site_of_antenna: Int32s, a: Int32s, b: Int32s) -> NDArray:
    """How far two lines favour the same cells, as two SIMs in one handset do."""
    days = count_days(places.nights | places.days | places.shoulders)
    days *= site_of_antenna[places.antenna] >= 0
    line = owners(places.start)
    share = days / np.maximum(np.bincount(line, days)[line], 1)
    pair, i, j = in_common(places.start, places.antenna, a, b)
    overlap = np.bincount(pair, np.sqrt(share[i] * share[j]), len(a))
    return np.searchsorted(np.quantile(overlap, [0.4, 0.7, 0.9]), overlap)
