"""Turn the bank's amounts into categories and bands, and choose the clients to learn from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.window import Clients, Window
from hearthline.income.network import at_ends
from hearthline.settings.income import IncomeSettings

BANDS = 5


@dataclass(frozen=True)
class Labels:
    """The arrays have one entry per node."""

    income: NDArray[np.float64]  # NaN unless the bank knows the node
    age: NDArray[np.float32]
    high: NDArray[np.int8]  # 0 or 1; -1 unless the bank knows the node
    band: NDArray[np.int8]  # 0 to 4; -1 likewise
    active: NDArray[np.bool_]  # has enough calls, client or not
    usable: NDArray[np.bool_]  # passes all the outlier filters
    cut: float
    bands: NDArray[np.float64]

    def allowed_bands(self, high: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each category given, the bands that hold some income of that category."""
        starts, ends = np.r_[-np.inf, self.bands], np.r_[self.bands, np.inf]
        return (np.array([starts < self.cut, ends > self.cut]) & (starts < ends))[
            high.astype(np.intp)
        ]


def label(window: Window, clients: Clients, settings: IncomeSettings) -> Labels:
    present = clients.node >= 0
    income = np.full(window.nodes, np.nan)
    age = np.full(window.nodes, np.nan, np.float32)
    nodes, earned = clients.node[present], clients.income[present]
    income[nodes], age[nodes] = earned, clients.age[present]

    amounts = np.sort(clients.income)
    top = amounts[-1 - int(len(amounts) * settings.drop_top)] if len(amounts) else np.inf
    floor = settings.floor or np.finfo(np.float64).tiny
    pairs = window.pairs
    calls = at_ends(pairs.a, pairs.b, window.nodes, pairs.calls_ab + pairs.calls_ba)
    active = calls >= settings.min_calls
    usable = active & (income >= floor) & (income <= top)

    pool = income[usable] if usable.sum() >= settings.min_labels else amounts[amounts >= floor]
    relative = _cut_offs(pool, amounts, [0.5, 0.2, 0.4, 0.6, 0.8])
    cut = settings.cut or float(relative[0])
    bands = np.array(settings.bands or relative[1:])
    high, band = np.full((2, window.nodes), -1, np.int8)
    high[nodes], band[nodes] = earned >= cut, np.searchsorted(bands, earned, "right")
    return Labels(income, age, high, band, active, usable, cut, bands)


def _cut_offs(pool: NDArray, amounts: NDArray, shares: list[float]) -> NDArray[np.float64]:
    """Quantiles of `pool`, each halfway between two clients' amounts, so that none is revealed.

    Where all earn the same there is no such point, and everyone is below the largest float.
    """
    distinct = np.unique(amounts)
    gaps = (distinct[:-1] + distinct[1:]) / 2
    gaps = gaps[(gaps > distinct[:-1]) & (gaps < distinct[1:]) & (gaps > 0)]
    if not len(gaps):
        return np.full(len(shares), np.finfo(np.float64).max)
    below = np.searchsorted(np.sort(pool), gaps) / max(len(pool), 1)
    return gaps[[np.abs(below - share).argmin() for share in shares]]
