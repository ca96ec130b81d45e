"""Node classification on any graph by label propagation: the model behind `hearthline infer`."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hearthline.errors import Refusal
from hearthline.graph.groups import pair_keys
from hearthline.graph.window import Floats, Int32s
from hearthline.income import metrics
from hearthline.income.class_propagation import ClassPropagation, structure
from hearthline.income.homophily import assortativity
from hearthline.income.network import Network, standardised
from hearthline.income.stacking import out_of_fold, stack
from hearthline.logistic import probabilities
from hearthline.settings.income import IncomeSettings

MOST_CLASSES = 1000
MOST_CELLS = 40_000_000  # nodes times classes


@dataclass(frozen=True)
class Inference:
    nodes: pa.Array  # those without a label, in byte order
    classes: list[str]  # in byte order
    probabilities: Floats  # (nodes, classes)
    judged: int  # labels that the next two were measured on, held out
    auc: float | None  # the mean of one class against the rest
    accuracy: float
    homophily: float | None
    reliable: bool


def infer_attribute(ties: pa.Table, labels: pa.Table) -> Inference:
    """`ties` has a, b and perhaps weight; `labels` has node and label. All are text.

    Ties have no direction, and repeated ones add their weights. An empty label is unknown.
    """
    for table, column, file in (ties, "a", "ties"), (ties, "b", "ties"), (labels, "node", "labels"):
        if table[column].null_count:
            raise Refusal(f"A row of the {file} has no {column}. Fill it in or remove the row.")
    names, (a, b, listed) = _coded(ties["a"], ties["b"], labels["node"])
    given = labels["label"].is_valid().to_numpy()
    classes, (answers,) = _coded(labels["label"].drop_null())
    truth = np.full(len(names), -1, np.int32)
    truth[listed[given]] = answers
    if (truth[listed[given]] != answers).any():
        raise Refusal("A node has two different labels. Give each node one.")
    _refuse_size(len(names), len(classes))

    network = _network(a, b, _weights(ties), len(names))
    fold_key = np.random.default_rng(0).random(len(names))

    start = partial(ClassPropagation, network, structure(network))
    binary = len(classes) == 2

    def predict(known: NDArray) -> Floats:
        target = np.eye(len(classes), dtype=np.float32)[truth[known]]
        model = stack(start, known, target[:, 1:] if binary else target, fold_key).model
        p = probabilities(model.score)
        return np.hstack([1 - p, p]) if binary else p

    known = np.flatnonzero(truth >= 0)
    p, held = out_of_fold(predict, known, fold_key, truth >= 0, channels=len(classes))
    area = metrics.mean_auc(truth[held], p[held])
    ends = truth[network.a], truth[network.b]
    both = np.minimum(*ends) >= 0
    return Inference(
        nodes=names.filter(truth < 0),
        classes=classes.to_pylist(),
        probabilities=p[truth < 0],
        judged=len(held),
        auc=area,
        accuracy=float((p[held].argmax(axis=1) == truth[held]).mean()),
        homophily=assortativity(ends[0][both], ends[1][both]),
        reliable=metrics.beats_chance(area, np.bincount(truth[held]), IncomeSettings().min_auc),
    )


def _coded(*columns: pa.ChunkedArray) -> tuple[pa.Array, list[Int32s]]:
    """The distinct texts in byte order, and each column as positions among them."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    coded = pa.chunked_array(chunks, pa.string()).dictionary_encode().combine_chunks()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    codes = np.argsort(order).astype(np.int32)[coded.indices.to_numpy()]
    stops = np.cumsum([len(column) for column in columns])
    return coded.dictionary.take(order), np.split(codes, stops[:-1])


def _weights(ties: pa.Table) -> NDArray[np.float64]:
    if "weight" not in ties.column_names:
        return np.ones(len(ties))
    try:
        weights = ties["weight"].cast(pa.float64()).fill_null(1).to_numpy()
    except pa.ArrowInvalid:
        raise Refusal("A tie's weight is not a number. Write weights like 3 or 0.5.") from None
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise Refusal("A tie's weight is negative or not finite. Give weights of 0 or more.")
    return weights


def _refuse_size(nodes: int, classes: int) -> None:
    if classes < 2:
        raise Refusal("The labels need at least two classes. Label some nodes of another class.")
    if classes > MOST_CLASSES or nodes * classes > MOST_CELLS:
        raise Refusal(
            f"{classes:,} classes on {nodes:,} nodes is too many: the limits are {MOST_CLASSES:,} "
            f"classes, and {MOST_CELLS:,} for nodes times classes. Group the labels into fewer."
        )


def _network(a: Int32s, b: Int32s, weight: NDArray, nodes: int) -> Network:
    real = (a != b) & (weight > 0)
    keys, weight = pair_keys(np.minimum(a, b), np.maximum(a, b))[real], weight[real]
    if not len(keys):
        raise Refusal("No tie joins two different nodes. Give at least one row of a,b.")
    # Sorting by weight as well makes the sums the same in any order of rows.
    order = np.lexsort((weight, keys)) if np.ptp(weight) else np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    weight = np.add.reduceat(weight[order] / weight.max(), starts)
    a, b = (end.astype(np.int32) for end in np.divmod(keys[order][starts], 1 << 32))
    traits = [np.ones(len(a), np.float32), standardised(np.log(weight + 1e-30))]
    return Network(a, b, np.stack(traits), nodes)
