"""Pictures of the households, for specialists."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from hearthline.findings import SMALLEST_GROUP
from hearthline.report.data import ReportData, Row
from hearthline.report.drawing import EMBER, MUTED, TEAL, Picture, label_some, picture

EXAMPLES = 6


def pictures(data: ReportData) -> list[Picture]:
    compared = [row for row in data.history if (row["lines_compared"] or 0) >= SMALLEST_GROUP]
    return [
        picture(
            "ID survival",
            "Lines that kept their ID, and IDs that lived on, since the month before.",
            _survival,
            compared,
        ),
        picture(
            "A few households",
            "Dots are lines. Thicker ties are stronger, and teal ones share an account.",
            _graphs,
            [ties for ties in data.examples if ties][:EXAMPLES],
        ),
    ]


def _survival(axes: Axes, months: list[Row]) -> None:
    for label, part, whole in (
        ("lines keeping their ID", "lines_kept_id", "lines_compared"),
        ("IDs living on", "households_kept", "households_before"),
    ):
        shares = [row[part] / row[whole] if row[whole] else math.nan for row in months]
        axes.plot(shares, marker="o", markersize=4, label=label, clip_on=False)
    axes.set(xlim=(-0.5, len(months) - 0.5), ylim=(min(0.8, axes.get_ylim()[0]), 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    label_some(axes, [f"{row['month']:%Y-%m}" for row in months], most=4)
    axes.legend(loc="lower left")


def _graphs(axes: Axes, households: list[Sequence[Row]]) -> None:
    strongest = max(tie["weight"] for ties in households for tie in ties) or 1
    for index, ties in enumerate(households):
        lines = sorted({tie[end] for tie in ties for end in "ab"})
        angles = 2 * np.pi * np.arange(len(lines)) / len(lines)
        row, column = divmod(index, 3)
        spots = 0.34 * np.c_[np.sin(angles), np.cos(angles)] + (column, -row)
        axes.add_collection(
            LineCollection(
                [spots[[lines.index(tie["a"]), lines.index(tie["b"])]] for tie in ties],
                linewidths=[0.5 + 2.5 * tie["weight"] / strongest for tie in ties],
                colors=[TEAL if tie["shared_account"] else EMBER for tie in ties],
            )
        )
        axes.scatter(spots[:, 0], spots[:, 1], s=70, color=MUTED, linewidths=0, zorder=3)
    axes.set(position=(0, 0, 1, 1), xlim=(-0.5, 2.5), ylim=(-1.5, 0.5), aspect=1)
    axes.set_axis_off()
