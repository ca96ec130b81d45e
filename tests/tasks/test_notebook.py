"""The Python functions give what the DAG published, from frames as pandas users have them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import hearthline
from hearthline.cli.infer import infer as infer_command
from hearthline.feeds.keys import line_keys
from hearthline.notebook.frames import as_array
from hearthline.notebook.keywords import settings_from
from tests.deliveries import JAN, MAR, rows

MONTHS = ["2026-01", "2026-02", "2026-03"]
HOMES = "SELECT line, household_id, person_id, confidence FROM household_members"
INCOMES = "SELECT line, category, band, p_high, source FROM line_income"
A, B, C = 442079460001, 442079460002, 442079460003


@pytest.fixture(scope="module")
def read(town):
    return lambda feed, month="2026-01": pd.read_csv(town / "inbox" / month / f"{feed}.csv")


def published(settings, query, month):
    return sorted(rows(settings, f"{query} WHERE month = %s", month))


def as_rows(frame):
    return list(map(tuple, frame.astype(object).where(frame.notna(), None).to_numpy()))


def calls(**columns):
    times = ["2026-03-02 23:30", "2026-03-03 10:00"]
    return pd.DataFrame({"caller": [A, B], "callee": [B, A], "started_at": times} | columns)


def test_one_month_gives_the_published_households(read, _clean, monkeypatch):
    monkeypatch.setenv("HEARTHLINE_HOUSEHOLDS__METHOD", "ties")
    cdr = read("cdr").astype({"kind": "category", "antenna": "category", "duration_s": "Int64"})
    cdr["started_at"] = pd.to_datetime(cdr.started_at).dt.tz_localize("Asia/Kolkata")
    subscribers = read("subscribers").astype({"activated_on": "datetime64[ns]"}).set_index("line")
    frames = [cdr.sample(frac=1, random_state=0), subscribers, read("locations"), read("antennas")]
    before = [frame.copy() for frame in frames]
    found = hearthline.find_households(*frames)
    assert list(found) == ["line", "household", "person", "confidence"]
    assert as_rows(found) == published(_clean, HOMES, JAN)
    assert all(frame.equals(copy) for frame, copy in zip(frames, before, strict=True))


def test_a_window_gives_the_published_incomes_and_graph(read, _clean):
    cdr, locations = (pd.concat(read(f, month) for month in MONTHS) for f in ("cdr", "locations"))
    subscribers, bank = (
        {month: read(f, month) for month in MONTHS} for f in ("subscribers", "bank")
    )
    found = hearthline.infer_income(cdr, subscribers, bank, locations, read("antennas"))
    assert list(found) == ["line", "category", "band", "p_high", "source"]
    assert as_rows(found) == published(_clean, INCOMES, MAR)
    assert (found.source == "inferred").any()

    graph = hearthline.relationship_graph(cdr, subscribers)
    assert list(graph) == list(found.line)
    line_of = dict(zip(line_keys(as_array(found.line)).view("int64"), found.line, strict=True))
    edges = published(_clean, "SELECT key_a, key_b, calls, texts, seconds FROM graph.edges", MAR)
    assert {
        frozenset(ends): [edge["calls"], edge["texts"], edge["seconds"]]
        for *ends, edge in graph.edges(data=True)
    } == {
        frozenset([line_of[a], line_of[b]]): counts
        for a, b, *counts in edges
        if a in line_of and b in line_of
    }


@pytest.mark.filterwarnings("ignore:.*too weak to rely on")  # the town is small
def test_the_manuals_examples_run(town, tmp_path, monkeypatch):
    (tmp_path / "city").symlink_to(town)
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[2] / "docs/python.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert len(names["customers"]) == len(names["homes"]) == len(names["subscribers"])
    assert 1 < len(names["sizes"]) < names["strict"].household.nunique()
    assert set(names["guessed"].label) <= {"yes", "no"}
    assert os.listdir() == ["city"]  # noqa: PTH208


@pytest.mark.parametrize(
    "callee", [[float(B), None], [f"+{B}", "anonymous"], pd.Categorical([B, None]), [B, "Bank"]]
)
@pytest.mark.filterwarnings("ignore:1 of the 2 rows")
def test_phone_numbers_match_however_pandas_read_them(callee):
    graph = hearthline.relationship_graph(calls(callee=callee), pd.DataFrame({"line": [A, B, C]}))
    assert (list(graph), list(graph.edges(data="calls"))) == ([A, B, C], [(A, B, 1)])


def test_times_in_utc_need_the_subscribers_zone():
    cdr, lines = calls(), pd.DataFrame({"line": [f"+{A}", f"+{B}"]})
    cdr["started_at"] = pd.to_datetime(cdr.started_at, utc=True)
    with pytest.raises(ValueError, match="Set `timezone`"):
        hearthline.relationship_graph(cdr, lines)
    edge = hearthline.relationship_graph(cdr, lines, timezone="Asia/Tokyo").edges[f"+{A}", f"+{B}"]
    assert (edge["night"], edge["evening"], edge["days"]) == (0, 1, 1)


def test_stray_rows_are_reported_and_make_no_month():
    times = [f"{day:02}/03/2026 10:00" for day in range(10, 20)] + ["01/04/2026 00:01", "noon"]
    cdr = pd.DataFrame({"caller": A, "callee": B, "started_at": times})
    with pytest.warns(UserWarning) as said:
        graph = hearthline.relationship_graph(cdr, pd.DataFrame({"line": [A, B]}))
    assert (graph.graph["month"], graph.edges[A, B]["calls"]) == ("2026-03", 10)
    assert "position 11. Mostly, started_at is not a date" in str(said[0].message)
    assert "1 later rows of cdr are left out" in str(said[1].message)


@pytest.mark.parametrize(
    ("cdr", "keywords", "cause"),
    [
        (calls(), {"min_probabilty": 0.5}, "Did you mean min_probability"),
        (calls(), {"method": "magic"}, "households.method: Input should be"),
        (calls(), {"window": {"weeks": 2}}, "window.weeks: no such setting"),
        (calls(), {"database_url": "x"}, "no effect on frames"),
        (calls(), {"month": "2026-05"}, "no calls or texts in 2026-05"),
        (calls().drop(columns="callee"), {}, "cdr has no column callee"),
        (calls()[:0], {}, "cdr has no rows"),
        (calls(caller=["x", "y"], callee=["y", "x"]), {}, "No line of cdr is among"),
        (calls().astype({"caller": "float32"}), {}, "lost their last digits"),
    ],
)
def test_wrong_arguments_are_named(cdr, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        hearthline.find_households(cdr, pd.DataFrame({"line": [A, B]}), **keywords)


def test_a_bare_setting_belongs_to_the_functions_own_table():
    keywords = {"method": "bayes", "months": 1, "households__method": "ties", "income": {"cut": 9}}
    settings = settings_from(keywords, "income")
    assert (settings.income.method, settings.income.cut) == ("bayes", 9)
    assert (settings.households.method, settings.window.months) == ("ties", 1)


def test_infer_gives_what_the_command_writes(tmp_path):
    graph = nx.planted_partition_graph(2, 60, 0.2, 0.01, seed=0)
    known = {node: node // 60 for node in range(0, 120, 3)}
    ties = nx.to_pandas_edgelist(graph, "a", "b")
    labels = pd.DataFrame(known.items(), columns=["node", "label"])
    paths = [tmp_path / name for name in ("ties.csv", "labels.csv", "out.csv")]
    ties.to_csv(paths[0], index=False)
    labels.to_csv(paths[1], index=False)
    infer_command(*paths)
    for arguments in (
        (ties, labels),
        (graph, known),
        (nx.MultiDiGraph(graph.edges), pd.Series(known)),
    ):
        pd.testing.assert_frame_equal(
            hearthline.infer(*arguments), pd.read_csv(paths[2]), check_dtype=False, atol=1e-6
        )

    graph.add_node(120)
    named = nx.relabel_nodes(graph, lambda node: ("node", node))
    found = hearthline.infer(named, {("node", node): label for node, label in known.items()})
    assert set(found.node) == {("node", node) for node in graph if node not in known}
    assert found.attrs["reliable"]


def test_importing_the_package_is_cheap():
    code = "import sys, hearthline; print({'numpy', 'pandas', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
