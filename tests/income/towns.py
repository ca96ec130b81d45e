"""Small windows for the income tests: one from listed calls, and one generated."""

from dataclasses import dataclass, fields, replace
from datetime import date

import numpy as np

from hearthline.graph.window import NO_DATE, Antennas, Clients, Lines, Pairs, Places, Window
from hearthline.income.estimate import estimate
from hearthline.income.line_places import line_places
from hearthline.settings.income import IncomeSettings

ANTENNAS = 16


def pairs_of(rows):
    """From (caller, callee, calls, seconds, texts)."""
    totals = {}
    for caller, callee, *amounts in rows:
        way = "ab" if caller < callee else "ba"
        total = totals.setdefault((min(caller, callee), max(caller, callee)), {})
        for measure, amount in zip(("calls", "seconds", "texts"), amounts, strict=True):
            total[f"{measure}_{way}"] = total.get(f"{measure}_{way}", 0) + amount
    ordered = [{"a": a, "b": b, **total} for (a, b), total in sorted(totals.items()) if a != b]
    names = [field.name for field in fields(Pairs)]
    return Pairs(*(np.array([row.get(name, 0) for row in ordered], np.int32) for name in names))


def window_of(rows, lines, nodes=None, home=None):
    nobody = np.full(lines, -1, np.int32)
    home = nobody if home is None else home
    seen = np.ones(((home >= 0).sum(), 2), np.uint64)
    keys = np.random.default_rng(lines).integers(2**64, size=lines, dtype=np.uint64)
    grid = np.divmod(np.arange(ANTENNAS, dtype=float), 4)
    return Window(
        lines=Lines(keys, nobody, nobody, np.full(lines, NO_DATE, np.int32)),
        pairs=pairs_of(rows),
        places=Places(
            np.r_[0, np.cumsum(home >= 0)], home[home >= 0].astype(np.int32), seen, seen, seen
        ),
        antennas=Antennas([f"A{number:02}" for number in range(ANTENNAS)], *grid),
        nodes=nodes or lines,
        day_zero=date(2025, 12, 31),
        month_starts=(1,),
        last_day=31,
    )


def clients_of(nodes, incomes):
    ages = 20 + np.arange(len(nodes), dtype=np.float32) % 40
    return Clients(np.array(nodes, np.int32), np.array(incomes, float), ages)


@dataclass(frozen=True)
class Town:
    window: Window
    household: np.ndarray
    income: np.ndarray
    banked: np.ndarray

    @property
    def clients(self):
        return clients_of(np.flatnonzero(self.banked), self.income[self.banked])

    @property
    def inputs(self):
        """The window has lost its places and antennas, which the model must not read."""
        window = replace(self.window, places=None, antennas=None)
        return window, self.clients, self.household, line_places(self.window)

    def estimate(self, **settings):
        return estimate(*self.inputs, IncomeSettings(**settings))

    def with_income(self, line, amount):
        income = self.income.copy()
        income[line] = amount
        return replace(self, income=income)


def town(lines=1500, seed=0):
    """Homes of two, where friends earn alike. The last line lives alone and is never seen."""
    random = np.random.default_rng(seed)
    household = (np.minimum(np.arange(lines), lines - 2) // 2).astype(np.int32)
    household[-1] = household[-2] + 1
    home = random.integers(ANTENNAS, size=lines)[household]
    means = random.normal(0, 0.3, ANTENNAS)[home] + random.normal(0, 0.65, lines)[household]
    means += random.normal(0, 0.6, lines)
    home[-1] = -1
    rows = []
    for _ in range(4):
        order = np.argsort(random.normal(means, 0.9)[:-1]).tolist()
        calls = random.integers(1, 6, lines).tolist()
        rows += [(a, b, n, 60 * n, 0) for a, b, n in zip(order, order[1:], calls, strict=False)]
    banked = random.random(lines) < 0.3
    banked[-1] = False
    return Town(
        window_of(rows, lines, home=home), household, (340 * np.exp(means)).round(2), banked
    )
