"""Statistical disclosure control: which groups may be published, and how coarsely.

Areas, the report's map and the scores by group all follow these rules. `docs/areas.md` explains
them.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# All of these are policy, not estimates.
LEAST_LINES = 50  # a smaller group is hidden
COUNT_STEP = 10
LOWEST_SHARE, HIGHEST_SHARE = 0.1, 0.9  # a share beyond them would describe nearly every member
# An area's share goes in steps of 0.05 below this many lines, and of 0.01 from there on. So one
# step always stands for several lines.
FINE_SHARE_LINES = 500


def may_show(
    sizes: NDArray[np.integer], allowed: ArrayLike = True, least: int = LEAST_LINES
) -> NDArray[np.bool_]:
    """Which of some groups may be shown, given that the total of them all is known.

    A group is hidden if it is small, or not `allowed`. The total less the shown groups gives the
    hidden groups' sum. If that sum is small too, or is one group's alone, the smallest of the
    others is hidden as well (complementary suppression).
    """
    shown = (sizes >= least) & np.asarray(allowed, bool)
    hidden = sizes[~shown & (sizes > 0)]
    if len(hidden) and (len(hidden) == 1 or hidden.sum() < least) and shown.any():
        shown[np.flatnonzero(shown)[sizes[shown].argmin()]] = False
    return shown


def rounded_count(count: int) -> int:
    """To the nearest ten, and never down to nothing."""
    return max(int(count + COUNT_STEP // 2) // COUNT_STEP * COUNT_STEP, COUNT_STEP)


def rounded_share(share: float, step: float = 0.01) -> float:
    """To the nearest step. `LOWEST_SHARE` stands for that or less, and `HIGHEST_SHARE` or more."""
    return round(min(max(round(share / step) * step, LOWEST_SHARE), HIGHEST_SHARE), 2)


def share_step(lines: int) -> float:
    return 0.01 if lines >= FINE_SHARE_LINES else 0.05


def is_extreme(share: float) -> bool:
    """Whether a rounded share is at a limit, and so may stand for one beyond it."""
    return share in (LOWEST_SHARE, HIGHEST_SHARE)
