"""The Matplotlib style of the report's charts, and how a chart is embedded in the page."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter

# Pictures are transparent, and these mid-tones can be read on the light page and on the dark one.
MUTED, RULE = "#7a8794", "#7a879455"
EMBER, TEAL = "#d1603d", "#35939b"
PALETTE = [EMBER, TEAL, "#e0a93b", "#7b7fc0", "#7fa650", "#a4508b"]
HEAT = LinearSegmentedColormap.from_list("heat", ["#fdf1e3", "#eda15f", "#9c2f1c"])

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hearthline",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9.5,
    "text.color": MUTED,
    "savefig.transparent": True,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.formatter.useoffset": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    source: str | None  # a data URL, or None where there is nothing to show


def picture(title: str, caption: str, draw: Callable[[Axes, Any], None], data: Any) -> Picture:
    """Draw `data`, unless it is empty. Fixed margins spare Matplotlib a second drawing."""
    if not data:
        return Picture(title, caption, None)
    image = io.BytesIO()
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(4.2, 2.9))
        axes = figure.add_axes((0.155, 0.16, 0.81, 0.79))
        axes.locator_params(nbins=5)
        draw(axes, data)
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(image.getvalue()).decode()
    return Picture(title, caption, f"data:image/svg+xml;base64,{encoded}")


def count_axis(axes: Axes, label: str) -> None:
    """Make the vertical axis one of counts, short enough for millions."""
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_ylabel(label)
    axes.set_ylim(bottom=0)


def label_some(axes: Axes, labels: list[str], most: int = 6) -> None:
    """Name the positions 0, 1, 2… along the horizontal axis, as many as fit."""
    step = -(-len(labels) // most)
    axes.set_xticks(range(len(labels))[::step], labels[::step])
