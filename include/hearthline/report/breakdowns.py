"""Store a month's figures by area and by group. `infer_income` calls this as its last step."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.areas import area_figures, map_squares, stated_areas
from hearthline.graph.lookups import Words, positions
from hearthline.households import scoring
from hearthline.income import scores
from hearthline.income.estimate import Estimate
from hearthline.report.totals import income_totals
from hearthline.segments import Codes, Population
from hearthline.settings import Settings
from hearthline.warehouse import figures, passed_through, tables
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables import graph
from hearthline.warehouse.tables.partitioned import Owner


@dataclass(frozen=True)
class LineFacts:
    """What `infer_income` holds of each subscriber, in the order of its estimates."""

    key: Words
    household: Codes
    person: Codes
    account: Codes  # as published; -1 for none
    customer: Codes  # its account as delivered, however large; -1 for none
    members: pa.Table  # with the passed-through columns


def save_breakdowns(
    pg: Postgres, store: Store, build: Build, found: Estimate, lines: LineFacts, settings: Settings
) -> None:
    antennas = store.read(graph.antenna_sites.scan(build.owner)).sort_by("antenna")
    home = _home_antennas(store, build.owner, lines.key, antennas)
    areas = stated_areas(antennas, home)
    zones = areas if areas.of_line.names else map_squares(antennas, home)
    counted = area_figures(zones, lines.household, lines.person, found.lines["p_high"].to_numpy())

    count = len(areas.of_line.names)  # none, if the figures are of squares
    shown, income_shown = counted.shown[:count], counted.income_shown[:count]
    if build.is_trial:
        # A trial shows no area: its figures and the published ones could be subtracted.
        shown = income_shown = np.zeros(count, bool)
    columns = _passed_columns(store, build.owner, lines.members, settings)
    everyone = Population(areas.of_line, shown, lines.account, lines.customer, columns)
    with_income = replace(everyone, shown_areas=income_shown)

    surveyed = store.read(graph.survey_pairs.scan(build.owner))
    if len(surveyed):
        surveyed = surveyed.append_column("line", [positions(surveyed["key"], lines.key)])
    for table, rows in (
        (tables.figures.areas, counted.rows),
        (tables.figures.income_scores, scores.by_segment(found.held_out, with_income)),
        (tables.figures.household_scores, scoring.by_segment(surveyed, everyone)),
    ):
        figures.save(pg, table, build.id, rows)
    figures.save_totals(pg, build.id, "income", income_totals(found.lines, found.households))


def _passed_columns(
    store: Store, build: Owner, members: pa.Table, settings: Settings
) -> dict[str, pa.ChunkedArray]:
    """They are stored as text. That serves for a boolean, but numbers are grouped by size."""
    return {
        name: passed_through.as_numbers(store, build, name, members[name], settings)
        if settings.pass_through_types.get(name) == "number"
        else members[name]
        for name in settings.pass_through
    }


def _home_antennas(store: Store, build: Owner, keys: Words, antennas: pa.Table) -> Codes:
    """The row of `antennas` for each line's household, or -1."""
    if antennas["area"].null_count == antennas["latitude"].null_count == len(antennas):
        return np.full(len(keys), -1)
    homes = store.read(graph.groups.scan(build, only=["key", "home_antenna"]))
    row = pc.index_in(homes["home_antenna"], antennas["antenna"]).fill_null(-1).to_numpy()
    return row[positions(keys, homes["key"])]
