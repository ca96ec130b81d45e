"""The income papers' figures, on this month's held-out lines."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from hearthline.report.data import Row
from hearthline.report.drawing import HEAT, MUTED, TEAL, Picture, label_some, picture
from hearthline.report.groups import large_enough


def pictures(points: Sequence[Row]) -> list[Picture]:
    """`points` are the rows of `hearthline.income.figures`, in any order."""

    def figure(name: str) -> list[Row]:
        rows = (row for row in points if row["figure"] == name)
        return sorted(rows, key=lambda row: (row["method"], row["series"], row["point"]))

    labelled = figure("labelled")
    if not labelled or not labelled[0]["lines"]:
        return []
    method, cells, roc = labelled[0]["method"], figure("calls_by_income"), figure("roc")
    homophily = "Calls between the bank's clients; redder is more, and blank is suppressed."
    if test := {row["series"]: row["value"] for row in figure("homophily")}:
        homophily += f" Spearman's ρ = {test['rho']:.2f}, p ≤ {test['p_value']:.3f}."
    two = [row for row in roc if row["series"] == "high"]
    five = [row for row in roc if row["series"] != "high" and row["method"] == method]
    return [
        picture(
            "Income by age",
            "Median and middle half, as multiples of the median of all ages.",
            _ages,
            _grouped(large_enough(figure("income_by_age")), "series"),
        ),
        picture(
            "Who calls whom", homophily, _heat_map, cells if any(_column(cells, "value")) else None
        ),
        picture(
            "ROC: high against low",
            "Each method on the held-out lines that it can score.",
            _roc,
            _grouped(two, "method"),
        ),
        picture(
            "ROC: five bands",
            f"Each band against the rest, by the {method} method.",
            _roc,
            _grouped(five, "series"),
        ),
        picture(
            "Accuracy against τ",
            "The Bayesian method calls a line high when its score exceeds τ.",
            _accuracy,
            figure("accuracy_by_tau"),
        ),
        picture(
            "Calibration",
            "Points on the diagonal mean that p_high is neither too high nor too low.",
            _calibration,
            large_enough(figure("calibration")),
        ),
    ]


def _column(rows: list[Row], name: str) -> list:
    return [row[name] for row in rows]


def _grouped(rows: list[Row], by: str) -> dict[str, list[Row]]:
    return {name: [row for row in rows if row[by] == name] for name in _column(rows, by)}


def _ages(axes: Axes, quartiles: dict[str, list[Row]]) -> None:
    lower, middle, upper = (_column(quartiles[name], "y") for name in ("lower", "median", "upper"))
    axes.vlines(range(len(middle)), lower, upper, linewidth=9, alpha=0.3)
    axes.plot(middle, marker="o", markersize=4)
    label_some(axes, [f"{age:.0f}-{age + 4:.0f}" for age in _column(quartiles["median"], "x")])
    axes.set(xlabel="age", ylabel="relative income", ylim=(0, None))


def _heat_map(axes: Axes, cells: list[Row]) -> None:
    size = int(max(_column(cells, "x")))
    edges = np.arange(size + 1) + 0.5
    calls = np.array(_column(cells, "value"), float).reshape(size, size)
    axes.pcolormesh(edges, edges, calls, cmap=HEAT)
    ends = [1, size]
    axes.set(xticks=ends, yticks=ends, xticklabels=["low", "high"], yticklabels=["low", "high"])
    axes.set(xlabel="callee's income", ylabel="caller's income")


def _unit_square(axes: Axes, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.7, linestyle="--")
    axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel=across, ylabel=up)


def _roc(axes: Axes, curves: dict[str, list[Row]]) -> None:
    _unit_square(axes, "false positive rate", "true positive rate")
    for name, curve in curves.items():
        label = f"{name}, AUC {curve[0]['value']:.2f}"
        axes.plot(_column(curve, "x"), _column(curve, "y"), label=label)
    axes.legend(loc="lower right")


def _accuracy(axes: Axes, points: list[Row]) -> None:
    axes.plot(_column(points, "x"), _column(points, "y"), color=TEAL)
    axes.set(xlim=(0, 1), xlabel="τ", ylabel="accuracy")


def _calibration(axes: Axes, bins: list[Row]) -> None:
    _unit_square(axes, "predicted share of high incomes", "observed share")
    axes.plot(_column(bins, "x"), _column(bins, "y"), "o-", markersize=4)
