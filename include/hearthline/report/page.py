"""The monthly report: one page that needs nothing but itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hearthline.findings import SMALLEST_GROUP, FileFacts
from hearthline.report import arrivals, homes, incomes
from hearthline.report.data import ReportData, Row
from hearthline.report.groups import crowds, people

COUNTS = ("rows_read", "stored", "repeated", "rejected", "filtered", "opted_out")
MONTHS_SHOWN = 12


def render(data: ReportData) -> bytes:
    data = replace(data, history=sorted(data.history, key=lambda row: row["month"])[-MONTHS_SHOWN:])
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"people": people, "shown": _shown}
    page = environment.get_template("page.html").render(
        data=data,
        smallest_group=SMALLEST_GROUP,
        headlines=_headlines(data),
        counts=COUNTS,
        feeds=_feeds(data.files),
        events=sorted({event for row in data.history for event in row["events"]}),
        scores=crowds(data.income_scores),
        household_scores=_flat(data.household_figures),
        arrivals=arrivals.pictures(data.profile),
        homes=homes.pictures(data),
        incomes=incomes.pictures(data.income_figures),
    )
    return page.encode()


def _shown(value: object, form: str = "") -> str:
    if value is None or value != value:
        return "–"
    return format(value, form or {int: ",", float: ".3f"}.get(type(value), ""))


def _headlines(data: ReportData) -> dict[str, str]:
    lines = sum(size * count for size, count in data.sizes.items())
    households = sum(data.sizes.values())
    now = next((row for row in data.history if row["month"] == data.month), {})
    compared = now.get("lines_compared") or 0
    kept = now["lines_kept_id"] / compared if compared >= SMALLEST_GROUP else None
    return {
        "lines": people(lines),
        "households": people(households),
        "lines a household": _shown(lines / households if lines >= SMALLEST_GROUP else None, ".2f"),
        "of lines kept their ID": _shown(kept, ".1%"),
        "income AUC, held out": _shown(incomes.overall_auc(data.income_scores)),
    }


def _feeds(files: Sequence[FileFacts]) -> dict[str, Counter[str]]:
    """Each feed's number of files, and their counts added up."""
    feeds: dict[str, Counter[str]] = {}
    for file in files:
        feeds.setdefault(file.feed, Counter()).update(file.model_dump(include={*COUNTS}), files=1)
    return feeds


def _flat(figures: Row, prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in figures.items():
        name = f"{prefix}{key}".replace("_", " ")
        flat |= _flat(value, f"{name}: ") if isinstance(value, dict) else {name: value}
    return flat
