"""The `learned` method: weigh candidate pairs with a model fitted to this month, then merge."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from hearthline.graph import louvain
from hearthline.graph.groups import same, symmetric
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import Int32s, Window
from hearthline.households.candidates import Candidates
from hearthline.households.detection import Floats, Grouping, Hints
from hearthline.households.facts import MOVED_APART, Facts, Overlap, Profiles
from hearthline.households.known import KnownHomes
from hearthline.households.merge import merge_lines
from hearthline.households.signals import measure
from hearthline.households.training import TOPICS, Model, Sample, common_sense, train
from hearthline.logistic import logit, sigmoid
from hearthline.settings.households import HouseholdSettings

SAMPLE = 40_000  # pairs of each kind to fit to
CHUNK = 8_192  # pairs weighed at a time, so that their signals stay in the cache
NEGLIGIBLE = 0.05  # a less likely pair is not stored, and a call alone weighs this in Louvain
LAST_MONTH = 1.5  # log-odds for having surely shared a home last month
STAYING = 0.97  # the chance that last month's housemates still are, with nothing new to go on
# By whether antennas and accounts are missing: `python -m benchmarks.households --gaps`.
GAPS = {
    (True, False): ("usable antennas", 5),
    (False, True): ("billing accounts", 1.5),
    (True, True): ("usable antennas or billing accounts", 10),
}


def learned_groups(window: Window, hints: Hints, settings: HouseholdSettings) -> Grouping:
    lines = len(window.lines)
    profiles = Profiles(window, settings.largest_home)
    known = KnownHomes(window.lines, hints.known, settings.largest_home)
    pairs = Candidates.find(profiles, hints)
    with threadpool_limits(1):  # sums in one order, whatever the machine
        teacher, *models = train(
            _sample(profiles, known, pairs.a[pairs.direct], pairs.b[pairs.direct]),
            _sample(profiles, known, pairs.a[pairs.indirect], pairs.b[pairs.indirect]),
        )
        near, log_odds, parts = _weigh(profiles, pairs, models)
    a, b = pairs.a[near], pairs.b[near]

    def merged(chance: Floats) -> Int32s:
        return merge_lines(lines, a, b, chance, settings.min_probability, settings.largest_home)

    figures: dict[str, Any] = {"taught_by": teacher, "candidates": len(pairs.a)}
    unaided = sigmoid(log_odds) * (pairs.direct | pairs.indirect)[near]
    whole = known.lists_whole_homes(a, b, unaided)
    if known.held_out.any():  # last month's result holds these homes, so score without it
        figures |= known.scores(merged(unaided), whole)
    remembered = _with_last_month(profiles, hints, a, b, log_odds)
    final = known.heeded(a, b, remembered, whole)
    chance = sigmoid(final)
    household = merged(chance)

    listed = (np.maximum(chance, unaided) >= NEGLIGIBLE) | same(household, a, b)
    reasons = dict(zip(TOPICS, parts, strict=True))
    reasons |= {"last_month": remembered - log_odds, "survey": final - remembered}
    links = {"a": a[listed], "b": b[listed], "probability": chance[listed]}
    links |= {name: part[listed].round(1) for name, part in reasons.items()}

    weight = np.float32(NEGLIGIBLE) * pairs.direct
    weight[near[listed]] = np.maximum(chance[listed], NEGLIGIBLE)
    tied = weight > 0
    graph = symmetric(lines, pairs.a[tied], pairs.b[tied], weight[tied])
    community = louvain(graph, settings.resolution).astype(np.int32)
    notes = _notes(window, teacher)
    return Grouping(household, community, a, b, chance, chance, pa.table(links), figures, notes)


def _sample(profiles: Profiles, known: KnownHomes, a: Int32s, b: Int32s) -> Sample:
    """Pairs picked by their lines' digests, so much the same ones from month to month."""
    label = known.labels(a, b)
    if len(a) > SAMPLE:
        key = profiles.window.lines.key
        draw = (key[a] + key[b]) * np.uint64(0x9E3779B97F4A7C15)
        draw[~np.isnan(label)] >>= np.uint64(max(0, int(np.log2(len(a) / SAMPLE)) - 1))
        chosen = draw <= np.partition(draw, SAMPLE)[SAMPLE]
        a, b, label = a[chosen], b[chosen], label[chosen]
    values = in_chunks(lambda i, j: measure(Facts(profiles, a[i:j], b[i:j])), len(a), chunk=CHUNK)
    return Sample(np.hstack(values), label)


def _weigh(
    profiles: Profiles, pairs: Candidates, models: list[Model]
) -> tuple[NDArray[np.int64], Floats, Floats]:
    """The pairs that do not plainly live apart, their log-odds, and each topic's part in them."""
    a, b = pairs.a, pairs.b
    apart = in_chunks(lambda i, j: Overlap(profiles, a[i:j], b[i:j]).apart, len(a))
    near = np.flatnonzero(~np.concatenate(apart))
    log_odds = np.empty(len(near), np.float32)
    parts = np.empty((len(TOPICS), len(near)), np.float32)
    kinds = [pairs.direct, pairs.indirect, ~(pairs.direct | pairs.indirect)]

    def weigh(start: int, stop: int, model: Model, rows: NDArray[np.int64]) -> None:
        rows = rows[start:stop]
        found = model.parts(measure(Facts(profiles, a[near[rows]], b[near[rows]])))
        parts[:, rows], log_odds[rows] = found, model.base + found.sum(axis=0)

    for kind, model in zip(kinds, [*models, common_sense()], strict=True):
        rows = np.flatnonzero(kind[near])
        in_chunks(weigh, len(rows), model, rows, chunk=CHUNK)
    return near, log_odds, parts


def _with_last_month(
    profiles: Profiles, hints: Hints, a: Int32s, b: Int32s, log_odds: Floats
) -> Floats:
    """Favour last month's housemates a little, and keep them where a line has gone quiet.

    Lines that now sleep apart are not among these pairs, so no memory can hold them together.
    """
    rows = np.flatnonzero(same(hints.previous, a, b))
    a, b = a[rows], b[rows]
    sure = np.minimum(hints.previous_confidence[a], hints.previous_confidence[b])
    remembered = log_odds.copy()
    remembered[rows] += LAST_MONTH * sure
    floor = logit(STAYING * sure) - np.log1p(np.minimum(profiles.traffic[a], profiles.traffic[b]))
    quiet = floor > remembered[rows]
    rows, places = rows[quiet], Overlap(profiles, a[quiet], b[quiet])
    seen_apart = places.evidence * np.maximum(0, 1 - places.overlap / MOVED_APART[0])
    remembered[rows] = np.maximum(remembered[rows], floor[quiet] - 2 * seen_apart)
    return remembered


def _notes(window: Window, teacher: str) -> list[str]:
    if teacher == "nothing":
        return [
            "There was too little to learn from, so households follow fixed rules of thumb, "
            "and their confidence is only a rough guide."
        ]
    gaps = teacher != "places", bool((window.lines.account < 0).all())
    if gaps not in GAPS:
        return []
    missing, times = GAPS[gaps]
    return [
        f"Households were found without {missing}. In generated cities, that makes about "
        f"{times} times as many errors."
    ]
