"""Render the monthly report: one HTML page with no scripts, links or outside files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hearthline.disclosure import LEAST_LINES
from hearthline.findings import SMALLEST_GROUP, FileFacts
from hearthline.report import (
    area_map,
    arrivals,
    bars,
    changes,
    fairness,
    homes,
    incomes,
    summary,
    trust,
)
from hearthline.report.data import ReportData, overall
from hearthline.report.groups import income_share, people, percent

COUNTS = ("rows_read", "stored", "repeated", "rejected", "filtered", "opted_out")


def render(data: ReportData) -> bytes:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "people": people,
        "percent": percent,
        "income_share": income_share,
        "segment_name": fairness.segment_name,
        "shown": _shown,
    }
    environment.tests["biased"] = fairness.is_biased
    verdicts = trust.verdicts(data)
    page = environment.get_template("page.html").render(
        data=data,
        smallest_group=SMALLEST_GROUP,
        least_lines=LEAST_LINES,
        sentences=summary.sentences(data),
        verdicts=verdicts,
        conclusion=trust.conclusion(verdicts),
        sizes=bars.by_size(data),
        categories=bars.by_category(data),
        bands=bars.by_band(data),
        area_map=area_map.lay_out(data.areas, data.share_high),
        changes=changes.tables(data.history),
        income_groups=fairness.income_tables(data.income_scores),
        household_groups=fairness.household_tables(data.household_scores),
        income_overall=overall(data.income_scores),
        home_pictures=homes.pictures(data),
        income_pictures=incomes.pictures(data.income_figures),
        arrival_pictures=arrivals.pictures(data.profile),
        counts=COUNTS,
        feeds=_feeds(data.files),
    )
    return page.encode()


def _shown(value: object, form: str = "") -> str:
    if value is None or value != value:
        return "–"
    return format(value, form or {int: ",", float: ".3f"}.get(type(value), ""))


def _feeds(files: Sequence[FileFacts]) -> dict[str, Counter[str]]:
    """Each feed's number of files, and their counts added up."""
    feeds: dict[str, Counter[str]] = {}
    for file in files:
        feeds.setdefault(file.feed, Counter()).update(file.model_dump(include={*COUNTS}), files=1)
    return feeds
