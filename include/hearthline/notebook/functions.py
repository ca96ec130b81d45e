"""Households, income and the relationship graph, from frames with the feeds' columns."""

from collections.abc import Mapping
from datetime import date
from typing import Any, TypeAlias

import networkx as nx
import pandas as pd

from hearthline.notebook.builds import Builds, loaded
from hearthline.notebook.keywords import settings_from
from hearthline.notebook.problems import input_errors, warn
from hearthline.summaries.evidence import read_graph
from hearthline.summaries.roster import read_subscribers
from hearthline.summaries.workspace import workspace
from hearthline.tasks.infer_income import store_income
from hearthline.warehouse.tables import results
from hearthline.warehouse.tables.partitioned import Partitioned

# One frame, or one for each month's delivery: {"2026-02": february, "2026-03": march}.
Frames: TypeAlias = pd.DataFrame | Mapping[Any, pd.DataFrame]


def find_households(
    cdr: Frames,
    subscribers: Frames,
    locations: Frames | None = None,
    antennas: Frames | None = None,
    *,
    known_households: Frames | None = None,
    corrections: Frames | None = None,
    month: date | str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Group the subscribers' lines into persons and households, as the monthly DAG does.

    Returns a row for each line: `line`, `household`, `person` and `confidence`. Frames that span
    several months are computed month by month, up to the last one or to `month`. Other keyword
    arguments are settings, like `min_probability=0.6` or `timezone="Europe/Madrid"`.
    """
    feeds = {"cdr": cdr, "subscribers": subscribers, "locations": locations, "antennas": antennas}
    feeds |= {"known_households": known_households, "corrections": corrections}
    with input_errors(), loaded(feeds, month, settings_from(settings, "households")) as builds:
        builds.find_households()
        found = _result(
            builds, results.household_members, ["household_id", "person_id", "confidence"]
        )
    return found.rename(columns={"household_id": "household", "person_id": "person"})


def infer_income(
    cdr: Frames,
    subscribers: Frames,
    bank: Frames,
    locations: Frames | None = None,
    antennas: Frames | None = None,
    *,
    known_households: Frames | None = None,
    corrections: Frames | None = None,
    month: date | str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Estimate each line's income from the bank's clients, as the monthly DAG does.

    Returns a row for each line: `line`, `category`, `band`, `p_high` and `source`. If the data
    are too weak for estimates, a warning says why and the unbanked lines have the source `none`.
    Months and settings are as for `find_households`, and `method` here is the income's.
    """
    feeds = {"cdr": cdr, "subscribers": subscribers, "locations": locations, "antennas": antennas}
    feeds |= {"bank": bank, "known_households": known_households, "corrections": corrections}
    with input_errors(), loaded(feeds, month, settings_from(settings, "income")) as builds:
        builds.find_households()
        with workspace(builds.settings, builds.store) as work:
            for note in store_income(work, builds.months[-1], builds.settings)[0].notes:
                warn(note)
        found = _result(builds, results.line_income, ["category", "band", "p_high", "source"])
    return found.astype({"band": "Int64"})


def relationship_graph(
    cdr: Frames, subscribers: Frames, *, month: date | str | None = None, **settings: Any
) -> nx.Graph:
    """The subscribers' lines, with an edge for each pair that was in touch during the window.

    An edge has `calls`, `texts` and `seconds`, both ways together, and `weight`, which is calls
    plus texts. See docs/python.md for the rest. Months and settings are as for `find_households`.
    """
    feeds = {"cdr": cdr, "subscribers": subscribers}
    with input_errors(), loaded(feeds, month, settings_from(settings, "window")) as builds:
        sources = builds.months[-1]
        builds.build_graph(sources)
        with workspace(builds.settings, builds.store) as work:
            window = read_graph(work, sources, builds.settings).window
        lines = builds.deliveries.lines_as_given(read_subscribers(builds.store, sources)["line"])
    pairs = pd.DataFrame(vars(window.pairs)).query(f"b < {len(lines)}")
    edges = pairs[["night", "evening", "work", "weekend", "days"]].assign(
        **{
            name: pairs[f"{name}_ab"] + pairs[f"{name}_ba"]
            for name in ("calls", "texts", "seconds")
        }
    )
    account_a, account_b = window.lines.account[pairs.a], window.lines.account[pairs.b]
    edges["weight"] = edges.calls + edges.texts
    edges["shared_account"] = (account_a == account_b) & (account_a >= 0)
    graph = nx.Graph(month=f"{sources.month:%Y-%m}")
    graph.add_nodes_from(lines.tolist())
    ends = (lines.iloc[pairs[end]].tolist() for end in "ab")
    graph.add_edges_from(zip(*ends, edges.to_dict("records"), strict=True))
    return graph


def _result(builds: Builds, table: Partitioned, columns: list[str]) -> pd.DataFrame:
    """Some columns of one of the last month's published tables, in the order of its lines."""
    rows = builds.store.read(table.scan(builds.months[-1].build, only=["line", *columns]))
    rows = rows.select(["line", *columns]).sort_by("line")
    return rows.to_pandas().assign(line=builds.deliveries.lines_as_given(rows["line"]))
