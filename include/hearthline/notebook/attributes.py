"""`hearthline.infer`: any attribute on any graph, from some labelled nodes."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import pandas as pd
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds.headers import plain
from hearthline.feeds.texts import tidy
from hearthline.income.attribute import infer_attribute
from hearthline.notebook import frames
from hearthline.notebook.problems import input_errors, warn


def infer(
    ties: pd.DataFrame | nx.Graph, labels: pd.DataFrame | pd.Series | Mapping[Any, Any]
) -> pd.DataFrame:
    """Predict the label of each node that has none, as the command `hearthline infer` does.

    `ties` is a NetworkX graph, or a frame with `a`, `b` and perhaps `weight`. `labels` is a frame
    with `node` and `label`, or a dict or Series from node to label. Returns `node`, `label`, and a
    column `p_CLASS` for each class. Its `attrs` hold the held-out `auc` and `accuracy`, the
    `homophily`, and whether the result is `reliable`.
    """
    with input_errors():
        if isinstance(labels, pd.Series | Mapping):
            labels = pd.DataFrame(list(labels.items()), columns=["node", "label"])
        labels = _columns("labels", labels, ["node", "label"])
        if isinstance(ties, nx.Graph):
            # A node without an edge is known from a row with no label.
            labels = pd.concat([labels.astype(object), _unlabelled(ties)], ignore_index=True)
            ties = pd.DataFrame(
                [*ties.edges(data="weight", default=1)], columns=["a", "b", "weight"]
            )
        ties = _columns("ties", ties, ["a", "b"], "weight")
        bare_digits = any(map(frames.has_numeric_lines, (ties, labels)))
        found = infer_attribute(*(_as_text(each, bare_digits) for each in (ties, labels)))
    if not found.reliable:
        warn("This is too weak to rely on. There is too little homophily, or too few labels.")
    nodes = pd.concat([ties.a, ties.b, labels.node], ignore_index=True).infer_objects()
    classes = frames.as_given(pa.array(found.classes), labels.label.infer_objects(), False)
    result = pd.DataFrame(found.probabilities, columns=[f"p_{name}" for name in found.classes])
    result.insert(0, "node", frames.as_given(found.nodes, nodes, bare_digits))
    result.insert(1, "label", classes.array.take(found.probabilities.argmax(axis=1)))
    result.attrs = {
        name: getattr(found, name) for name in ("auc", "accuracy", "homophily", "reliable")
    }
    return result


def _columns(name: str, frame: Any, required: list[str], *optional: str) -> pd.DataFrame:
    frame = frames.checked(
        name, frames.checked(name, frame).rename(columns=lambda c: plain(str(c)))
    )
    if missing := [column for column in required if column not in frame]:
        raise Refusal(f"{name} has no column {missing[0]}. It needs {' and '.join(required)}.")
    return frame[[column for column in [*required, *optional] if column in frame]]


def _unlabelled(graph: nx.Graph) -> pd.DataFrame:
    nodes = pd.Series(list(nx.isolates(graph)), dtype=object)
    return pd.DataFrame({"node": nodes, "label": None})


def _as_text(frame: pd.DataFrame, bare_digits: bool) -> pa.Table:
    table = frames.as_table("the ties or labels", frame.infer_objects(), bare_digits, False)
    return pa.table({name: tidy(table[name].combine_chunks()) for name in table.column_names})
