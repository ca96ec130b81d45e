"""A window's pairs and places: its months' summaries, numbered by node and added up.

Summaries are read a column at a time, so that no more than the result is held in full.
"""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow.dataset import Dataset

from hearthline.graph.groups import pair_keys
from hearthline.graph.lookups import Words, distinct, frozen, joined_masks, positions, totals
from hearthline.graph.threads import thread_count
from hearthline.graph.window import Int32s, Pairs, Places

DIRECTED = ("calls", "texts", "seconds")
UNDIRECTED = ("timed", "night", "evening", "work", "weekend", "days")
MASKS = ("nights", "days", "edges")


def total_pairs(
    monthly: Dataset, subscribers: Words, silenced: Words, month: date
) -> tuple[Words, Pairs]:
    """Every node's key, and the pairs between nodes. No pair has a `silenced` end."""
    keys, lo, hi = _number_ends(monthly, subscribers, silenced)
    upward = lo < hi
    pairs, group = _groups(np.minimum(lo, hi), np.maximum(lo, hi))
    del lo, hi

    def total(values: NDArray) -> Int32s:
        return totals(group, frozen(values), len(pairs))

    def both_ways(name: str) -> tuple[dict[str, Int32s], Int32s | int]:
        up, down = _column(monthly, f"{name}_up"), _column(monthly, f"{name}_down")
        sums = {
            f"{name}_ab": total(np.where(upward, up, down)),
            f"{name}_ba": total(np.where(upward, down, up)),
        }
        return sums, 0 if name == "seconds" else up + down

    with ThreadPoolExecutor(min(thread_count(), 4)) as pool:
        directed = pool.map(both_ways, DIRECTED)
        columns = dict(
            zip(
                UNDIRECTED,
                pool.map(lambda name: total(_column(monthly, name)), UNDIRECTED),
                strict=True,
            )
        )
    events = np.zeros(len(group), np.int32)
    for sums, counted in directed:
        columns |= sums
        events += counted
    columns |= {"a": (pairs >> 32).astype(np.int32), "b": pairs.astype(np.int32)}
    columns["recent"] = total(events * (_days_since(monthly, month) == 0))
    # A correction can cancel a pair, and with it a number off the network.
    if not (real := total(events) > 0).all():
        for name in columns:
            columns[name] = columns[name][real]
        used = np.arange(len(keys)) < len(subscribers)
        used[columns["a"]] = used[columns["b"]] = True
        node = np.cumsum(used, dtype=np.int32) - 1
        keys, columns["a"], columns["b"] = keys[used], node[columns["a"]], node[columns["b"]]
    return keys, Pairs(**columns)


def total_places(
    monthly: Dataset, subscribers: Words, first_month: date, first_days: Int32s
) -> tuple[list[str], Places]:
    """The antennas' names, and each subscriber's places from its bit in `first_days` on."""
    line = positions(_column(monthly, "key"), subscribers)
    spelled = monthly.to_table(["antenna"]).unify_dictionaries()["antenna"].combine_chunks()
    rank = pc.rank(spelled.dictionary).to_numpy().astype(np.int32) - 1
    entries, group = _groups(line, rank[spelled.indices.to_numpy()])
    line, shifts = (entries >> 32).astype(np.int32), _days_since(monthly, first_month)
    with ThreadPoolExecutor(min(thread_count(), 3)) as pool:
        masks = list(
            pool.map(
                lambda name: joined_masks(
                    group, frozen(_column(monthly, name)), shifts, len(entries)
                ),
                MASKS,
            )
        )
    if first_days.any():
        cut = np.flatnonzero(first_days[line])
        held = np.packbits(np.arange(128) >= first_days[line[cut], None], axis=1, bitorder="little")
        for mask in masks:
            mask[cut] &= held.view(np.uint64)
        emptied = cut[~(masks[0][cut] | masks[1][cut] | masks[2][cut]).any(axis=1)]
        entries, line = np.delete(entries, emptied), np.delete(line, emptied)
        for kind in range(len(masks)):
            masks[kind] = np.delete(masks[kind], emptied, axis=0)
    antenna = entries.astype(np.int32)
    used = np.bincount(antenna, minlength=len(rank)) > 0
    start = np.append(0, np.cumsum(np.bincount(line, minlength=len(subscribers))))
    places = Places(start, (np.cumsum(used, dtype=np.int32) - 1)[antenna], *masks)
    return spelled.dictionary.sort().filter(pa.array(used)).to_pylist(), places


def _number_ends(
    monthly: Dataset, subscribers: Words, silenced: Words
) -> tuple[Words, Int32s, Int32s]:
    """The nodes' keys, and the node at each end of each row; -1 at both if one is silenced."""
    ends = np.concatenate([_column(monthly, "lo"), _column(monthly, "hi")])
    node = positions(ends, subscribers)
    outside = node < 0
    if len(silenced):
        outside[outside] = positions(ends[outside], silenced) < 0
        dropped = np.tile(np.logical_or(*np.split((node < 0) & ~outside, 2)), 2)
        outside[dropped], node[dropped] = False, -1
    strangers = ends[outside]
    others = distinct(strangers)
    node[outside] = len(subscribers) + positions(strangers, others)
    lo, hi = np.split(node, 2)
    return np.concatenate([subscribers, others]), lo, hi


def _groups(first: Int32s, second: Int32s) -> tuple[NDArray[np.int64], Int32s]:
    """The distinct (first, second) in order, and each row's place among them; -1 if `first` is."""
    rows = pair_keys(first, second)
    groups = distinct(rows)
    groups = groups[np.searchsorted(groups, 0) :].astype(np.int64, copy=False)
    return groups, positions(rows, groups)


def _column(monthly: Dataset, name: str) -> NDArray:
    return monthly.to_table([name])[name].to_numpy()


def _days_since(monthly: Dataset, month: date) -> Int32s:
    """For each row, the days from the start of `month` to the start of its own month."""
    days = monthly.to_table(["month"])["month"].cast(pa.int32()).to_numpy()
    return days - np.int32((month - date(1970, 1, 1)).days)
