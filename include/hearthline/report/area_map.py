"""Lay out the map of homes and income, which the page draws as SVG circles.

It shows only rows of `areas`, so it hides what the area tables hide.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hearthline.disclosure import HIGHEST_SHARE, LOWEST_SHARE, rounded_share
from hearthline.report.data import Row

WIDTH, HEIGHT = 520, 400
LARGEST_RADIUS = 34
MOST_CIRCLES = 2000  # the largest; more would be smaller than a pixel
MOST_LABELLED = 30  # with more areas than this, a name shows only when its circle is pointed at
LETTER_WIDTH, LINE_HEIGHT = 7.5, 15  # of labels, to keep them apart
COLOUR_STEPS = (-15, -5, 5, 15)  # in percentage points from the month's share of high incomes
KM_PER_DEGREE = 111.2


@dataclass(frozen=True)
class Circle:
    area: Row
    x: float
    y: float
    radius: float
    colour: int | None  # 0 to 4, or None if it has no income figure


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float


@dataclass(frozen=True)
class AreaMap:
    circles: list[Circle]  # largest first, so that none is buried
    labels: list[Label]
    legend: dict[int, str]  # by colour
    scale: tuple[float, float] | None  # a distance in km, and its length on the map
    width: int = WIDTH
    height: int = HEIGHT


def lay_out(areas: Sequence[Row], share_high: float) -> AreaMap | None:
    """`share_high` is the whole month's, which takes the middle colour."""
    placed = [row for row in areas if row["latitude"] is not None]
    placed = sorted(placed, key=lambda row: -row["households"])[:MOST_CIRCLES]
    if not placed:
        return None
    north, east, homes = np.array(
        [[row[name] for row in placed] for name in ("latitude", "longitude", "households")], float
    )
    km = KM_PER_DEGREE * np.array([east * math.cos(math.radians(north.mean())), -north])
    km -= (km.min(axis=1) + km.max(axis=1))[:, None] / 2
    largest = min(LARGEST_RADIUS, 0.42 * HEIGHT / math.sqrt(len(placed)))
    room = np.array([WIDTH - 50, HEIGHT - 50]) - 2 * largest
    per_km = float((room / np.maximum(np.ptp(km, axis=1), 1e-9)).min())
    x, y = km * per_km + np.array([[WIDTH], [HEIGHT - 20]]) / 2
    radius = np.maximum(largest * np.sqrt(homes / homes.max()), 1.5)

    middle = round(100 * rounded_share(share_high))
    edges = [middle + step for step in COLOUR_STEPS]
    colours = [
        None if row["share_high"] is None else bisect_right(edges, round(100 * row["share_high"]))
        for row in placed
    ]
    columns = zip(placed, x.round(1), y.round(1), radius.round(1), colours, strict=True)
    circles = [Circle(*each) for each in columns]
    return AreaMap(
        circles,
        _labels(circles) if len(circles) <= MOST_LABELLED else [],
        _legend(edges) if any(colour is not None for colour in colours) else {},
        _scale(per_km) if np.ptp(km, axis=1).any() else None,
    )


def _legend(edges: list[int]) -> dict[int, str]:
    """The range of each colour that a published share can have."""
    least, most = round(100 * LOWEST_SHARE), round(100 * HIGHEST_SHARE)
    ranges = enumerate(pairwise([-100, *edges, 200]))
    return {
        colour: f"under {end}%"
        if start <= least
        else f"{start}% or more"
        if end > most
        else f"{start}–{end - 1}%"
        for colour, (start, end) in ranges
        if end > least and start <= most
    }


def _labels(circles: list[Circle]) -> list[Label]:
    """Each area's name below its circle, or else beside it, unless both spots are taken."""
    labels: list[Label] = []

    def is_clear(new: Label) -> bool:
        return all(
            abs(new.y - old.y) >= LINE_HEIGHT
            or abs(new.x - old.x) >= LETTER_WIDTH * (len(new.text) + len(old.text)) / 2
            for old in labels
        )

    for circle in circles:
        if name := circle.area["area"]:
            text = name if len(name) <= 16 else f"{name[:15]}…"
            margin = LETTER_WIDTH * len(text) / 2
            spots = (
                Label(text, round(min(max(x, margin), WIDTH - margin), 1), round(y, 1))
                for x, y in (
                    (circle.x, circle.y + circle.radius + 13),
                    (circle.x + circle.radius + margin, circle.y + 4),
                )
            )
            labels += [spot for spot in spots if is_clear(spot)][:1]
    return labels


def _scale(per_km: float) -> tuple[float, float]:
    """The longest round distance that fits in a quarter of the map's width."""
    most = WIDTH / 4 / per_km
    power = 10.0 ** math.floor(math.log10(most))
    km = max(digit * power for digit in (1, 2, 5) if digit * power <= most)
    return km, round(km * per_km, 1)
