import csv
import re
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from benchmarks import hub_graphs
from hearthline.cli.infer import infer
from hearthline.errors import Refusal
from hearthline.income.metrics import calibration_error, mean_auc


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def run(tmp_path):
    def run(ties, labels, out="out.csv"):
        ties = list(ties)
        header = ["a", "b", "weight"][: len(ties[0])]
        for name, rows in ("ties", [header, *ties]), ("labels", [["node", "label"], *labels]):
            with (tmp_path / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(rows)
        infer(tmp_path / "ties.csv", tmp_path / "labels.csv", tmp_path / out)
        return {row["node"]: row for row in read(tmp_path / out)}

    return run


def accuracy(rows, size):
    return np.mean([int(row["label"]) == int(node) // size for node, row in rows.items()])


def test_classes_are_recovered_in_any_order_of_rows(run, capsys):
    ties = list(nx.planted_partition_graph(4, 150, 0.05, 0.004, seed=0).edges)
    labels = [(node, node // 150) for node in range(0, 600, 4)]
    rows = run(ties, labels)
    assert len(rows) == 450
    assert list(rows["1"]) == ["node", "label", "p_0", "p_1", "p_2", "p_3"]
    assert sum(float(rows["1"][f"p_{each}"]) for each in range(4)) == pytest.approx(1)
    assert accuracy(rows, 150) > 0.93
    printed = capsys.readouterr().out
    assert float(re.search(r"AUC: ([\d.]+)", printed)[1]) > 0.98
    assert "Homophily: 0.7" in printed
    assert "weak" not in printed
    assert run([(b, a) for a, b in reversed(ties)], reversed(labels)) == rows


def test_opposites_may_attract(run):
    ties = nx.planted_partition_graph(2, 200, 0.004, 0.03, seed=0).edges
    assert accuracy(run(ties, [(node, node // 200) for node in range(0, 400, 4)]), 200) > 0.9


def test_weights_tell_which_ties_matter(run):
    ties = nx.gnm_random_graph(400, 2400, seed=0).edges
    weighted = [(a, b, 9 if a // 200 == b // 200 else 0.5) for a, b in ties]
    assert accuracy(run(weighted, [(node, node // 200) for node in range(0, 400, 4)]), 200) > 0.9


@pytest.mark.parametrize("name", hub_graphs.RECIPES)
def test_graphs_with_hubs_beat_the_plain_models(name):
    graph = hub_graphs.generate(hub_graphs.RECIPES[name], nodes=5000)
    truth, found = graph.truth[graph.unknown], hub_graphs.infer(graph)
    area = mean_auc(truth, found.probabilities)
    for plain in hub_graphs.label_propagation, hub_graphs.plain_stacking:
        assert area > mean_auc(truth, plain(graph)) + 0.01
    assert found.auc == pytest.approx(area, abs=0.04)
    assert calibration_error(truth == 1, found.probabilities[:, 1]) < 0.05


def test_one_label_a_class_spreads_but_is_called_weak(run, capsys):
    ties = [*combinations(range(5), 2), *combinations(range(5, 10), 2), (4, 5)]
    assert accuracy(run(ties, [(0, 0), (9, 1)]), 5) == 1
    assert "too weak to rely on" in capsys.readouterr().out


def test_names_stay_text_and_never_become_formulas(run):
    ordinary = ["007", "7", "-5", "+4915112345", "@ada", "NA", "Zoë, Jr."]
    formulas = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x"]
    ties = [("x", name) for name in ordinary + formulas]
    rows = run(ties, [("x", "=A1"), ("y", "b"), ("unlinked", "")])
    assert set(rows) == {*ordinary, *(f"'{name}" for name in formulas), "unlinked"}
    assert rows["007"]["label"] == "'=A1"


@pytest.mark.parametrize(
    ("ties", "labels", "cause"),
    [
        ([(1, 2)], [(1, "a"), (2, "a")], "two classes"),
        ([(1, 2)], [], "two classes"),
        ([(1, 2)], [(1, "a"), (1, "b")], "two different labels"),
        ([(1, "")], [(1, "a"), (2, "b")], "has no b"),
        ([(1, 1)], [(1, "a"), (2, "b")], "No tie"),
        ([(1, 2, "heavy")], [(1, "a"), (2, "b")], "not a number"),
        ([(1, 2, -1)], [(1, "a"), (2, "b")], "negative"),
        ([(1, 2)], [(node, node) for node in range(1001)], "too many"),
    ],
)
def test_bad_input_is_refused(run, tmp_path, ties, labels, cause):
    with pytest.raises(Refusal, match=cause):
        run(ties, labels)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("out", "cause"), [("labels.csv", "inputs"), ("no/out.csv", "Cannot write")]
)
def test_bad_output_is_refused(run, out, cause):
    with pytest.raises(Refusal, match=cause):
        run([(1, 2), (2, 3)], [(1, "a"), (2, "b")], out)


@pytest.mark.parametrize(("name", "least"), [("lastfm", 0.955), ("indonesia", 0.56)])
def test_real_graphs(shared, tmp_path, capsys, name, least):
    infer(shared / name / "ties.csv", shared / name / "labels.csv", tmp_path / "out.csv")
    rows = {row["node"]: row for row in read(tmp_path / "out.csv")}
    truth = [row for row in read(shared / name / "truth.csv") if row["node"] in rows]
    classes, codes = np.unique([row["label"] for row in truth], return_inverse=True)
    p = np.array([[float(rows[row["node"]][f"p_{each}"]) for each in classes] for row in truth])
    assert mean_auc(codes, p) > least
    assert ("too weak to rely on" in capsys.readouterr().out) == (name == "indonesia")
