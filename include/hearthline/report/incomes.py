"""The income papers' figures, on this month's held-out lines."""

import numpy as np
from matplotlib.axes import Axes

from hearthline.report.data import Row
from hearthline.report.drawing import HEAT, MUTED, TEAL, Picture, label_some, picture
from hearthline.report.groups import crowds


def pictures(figures: Row | None) -> list[Picture]:
    if not figures or not figures["labelled"]:
        return []
    homophily = "Calls between the bank's clients; darker is more, and blank is suppressed."
    if test := figures["spearman"]:
        homophily += f" Spearman's ρ = {test['rho']:.2f}, p ≤ {test['p_value']:.3f}."
    two = [curve for curve in figures["roc"] if curve["target"] == "high"]
    five = [c for c in figures["roc"] if c not in two and c["method"] == figures["method"]]
    return [
        picture(
            "Income by age",
            "Median and middle half, as multiples of the median of all ages.",
            _ages,
            crowds(figures["income_by_age"]),
        ),
        picture(
            "Who calls whom",
            homophily,
            _heat_map,
            figures["heat_map"] if any(map(any, figures["heat_map"])) else None,
        ),
        picture(
            "ROC: high against low",
            "Each method on the held-out lines that it can score.",
            _roc,
            {curve["method"]: curve for curve in two},
        ),
        picture(
            "ROC: five bands",
            f"Each band against the rest, by the {figures['method']} method.",
            _roc,
            {curve["target"]: curve for curve in five},
        ),
        picture(
            "Accuracy against τ",
            "The Bayesian method calls a line high when its score exceeds τ.",
            _accuracy,
            figures["accuracy_by_tau"],
        ),
        picture(
            "Calibration",
            "On the diagonal, p_high means what it says.",
            _calibration,
            crowds(figures["calibration"]),
        ),
    ]


def _ages(axes: Axes, bands: list[Row]) -> None:
    lower, middle, upper = np.array([band["quartiles"] for band in bands]).T
    axes.vlines(range(len(bands)), lower, upper, linewidth=9, alpha=0.3)
    axes.plot(middle, marker="o", markersize=4)
    label_some(axes, [band["ages"] for band in bands])
    axes.set(xlabel="age", ylabel="relative income", ylim=(0, None))


def _heat_map(axes: Axes, cells: list[list[int | None]]) -> None:
    edges = np.arange(len(cells) + 1) + 0.5
    axes.pcolormesh(edges, edges, np.array(cells, float), cmap=HEAT)
    ends = [1, len(cells)]
    axes.set(xticks=ends, yticks=ends, xticklabels=["low", "high"], yticklabels=["low", "high"])
    axes.set(xlabel="callee's income", ylabel="caller's income")


def _unit_square(axes: Axes, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.7, linestyle="--")
    axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel=across, ylabel=up)


def _roc(axes: Axes, curves: dict[str, Row]) -> None:
    _unit_square(axes, "false positive rate", "true positive rate")
    for name, curve in curves.items():
        axes.plot(curve["fpr"], curve["tpr"], label=f"{name}, AUC {curve['auc']:.2f}")
    axes.legend(loc="lower right")


def _accuracy(axes: Axes, points: list[Row]) -> None:
    axes.plot([p["tau"] for p in points], [p["accuracy"] for p in points], color=TEAL)
    axes.set(xlim=(0, 1), xlabel="τ", ylabel="accuracy")


def _calibration(axes: Axes, bins: list[Row]) -> None:
    _unit_square(axes, "predicted share of high incomes", "observed share")
    axes.plot([b["predicted"] for b in bins], [b["observed"] for b in bins], "o-", markersize=4)
