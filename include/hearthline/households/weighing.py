"""Fit this month's models, and weigh every candidate pair with them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import Keys, Members, pair_ends, rows_of
from hearthline.graph.threads import in_chunks, side_by_side
from hearthline.graph.window import Floats, Int32s
from hearthline.households.candidates import (
    linked_pairs,
    new_pairs,
    two_steps_apart,
    unlinked_pairs,
)
from hearthline.households.co_training import co_train, places_seem_misread
from hearthline.households.colocated import random_neighbours, residents_of
from hearthline.households.facts import Facts, Profiles
from hearthline.households.known import KnownHomes
from hearthline.households.model import TOPICS, PairSample, rules_of_thumb
from hearthline.households.shared_sites import overlaps
from hearthline.households.signals import NAMES, apartness, measure
from hearthline.households.unlinked import fit_unlinked
from hearthline.logistic import sigmoid

# Chosen values, checked only through the accuracy on generated cities.
SAMPLE = 16_000  # linked pairs to fit to, and as many other candidates; more gains under 0.002
STRANGERS = 8_000  # random pairs of neighbours to fit to
CHUNK = 16_384  # pairs weighed at a time: their signals fit the cache, and outweigh Python's cost
ENOUGH_HOUSEMATES = 100  # the fewest linked housemates from which to learn about unlinked ones
SKIPPED_SHARE = 0.002  # of linked housemates, lost by not weighing the pairs most plainly apart
# Two pairs with a line in common make their third a candidate if both have higher log-odds.
PLAUSIBLE = -2.0

Weigh = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Weighed:
    """Pairs of lines, each on its own evidence."""

    keys: Keys
    linked: NDArray[np.bool_]  # by a call or a small account
    hinted: NDArray[np.bool_]  # a candidate only through last month or a survey
    log_odds: Floats
    apart: Floats  # the signal of that name
    crowd: Floats
    parts: Floats  # (pairs, topics)

    @classmethod
    def joined(cls, batches: list[Self]) -> Self:
        """The pairs of several batches, sorted."""
        order = np.argsort(np.concatenate([batch.keys for batch in batches]), kind="stable")

        def column(name: str) -> NDArray:
            return np.concatenate([getattr(batch, name) for batch in batches]).take(order, axis=0)

        names = (field.name for field in fields(cls))
        return cls(*side_by_side(*(partial(column, name) for name in names)))


@dataclass(frozen=True)
class Weighing:
    pairs: Weighed  # without the linked pairs that are plainly apart
    linked: Keys  # all of those
    candidates: int
    taught_by: str
    places_misread: bool
    unlinked_share: float  # of housemates, judged from the homes of three lines or more
    unreached: float  # the expected pairs of housemates that are no candidates
    by_place: bool  # whether unlinked pairs were looked for by their places


def weigh_candidates(profiles: Profiles, known: KnownHomes, hinted: list[Keys]) -> Weighing:
    linked = linked_pairs(profiles)
    sample = _sample(profiles, known, *_draw(profiles, known, linked))
    (taught_by, model), apart = side_by_side(
        lambda: co_train(sample), lambda: _apartness(profiles, linked)
    )
    chance = sigmoid(model.weigh(sample.values)[0])

    learnable = taught_by == "places" and bool(chance @ sample.nearby >= ENOUGH_HOUSEMATES)
    residents = residents_of(profiles.stays) if learnable else None
    unlinked = unlinked_pairs(profiles, linked, residents)
    weigh_unlinked: Weigh = rules_of_thumb().weigh
    unreached = 0.0
    if residents is not None:
        others, is_random = _unlinked_sample(profiles, known, residents, linked, unlinked)
        weigh_unlinked = fit_unlinked(sample, chance, others).weigh
        unreached = float(sigmoid(weigh_unlinked(others.values)[0]) @ (others.count * is_random))

    near = linked[apart <= _skipping_limit(sample["apart"], chance)]
    batches = [
        _weigh(profiles, near, model.weigh, linked=True),
        _weigh(profiles, unlinked, weigh_unlinked),
    ]
    thirds = new_pairs([_thirds(profiles, batches, PLAUSIBLE)], linked, unlinked)
    batches.append(_weigh(profiles, thirds, weigh_unlinked))
    likely_thirds = _thirds(profiles, batches, 0)
    unlinked_share = (len(new_pairs([likely_thirds], linked)) + 1) / (len(likely_thirds) + 10)

    with_link, *without = (float(sigmoid(batch.log_odds).sum(dtype=float)) for batch in batches)
    if learnable:  # as many have no usual site in common as among linked housemates
        unreached += (unreached + sum(without)) * (chance.sum() / (chance @ sample.nearby) - 1)
    else:
        unreached = max(0, with_link * unlinked_share / (1 - unlinked_share) - sum(without))

    extra = new_pairs(hinted, near, unlinked, thirds)
    batches.append(_weigh(profiles, extra, weigh_unlinked, hinted=True))
    return Weighing(
        pairs=Weighed.joined(batches),
        linked=linked,
        candidates=len(linked) + len(unlinked) + len(thirds),
        taught_by=taught_by,
        places_misread=places_seem_misread(sample),
        unlinked_share=unlinked_share,
        unreached=float(unreached),
        by_place=learnable,
    )


def _thirds(profiles: Profiles, batches: list[Weighed], least: float) -> Keys:
    """The pairs that close a triangle with two pairs whose log-odds are above `least`."""
    keys = np.concatenate([batch.keys[batch.log_odds > least] for batch in batches])
    return two_steps_apart(len(profiles.window.lines), *pair_ends(keys), profiles.largest_home)


def _draw(profiles: Profiles, known: KnownHomes, keys: Keys) -> tuple[Int32s, Int32s, Floats]:
    """Pairs picked by their lines' digests, so much the same ones from month to month.

    Also how many pairs each stands for. Pairs with a label are likelier to be picked.
    """
    a, b = pair_ends(keys)
    if len(keys) <= SAMPLE:
        return a, b, np.ones(len(keys), np.float32)
    key = profiles.window.lines.key
    draw = (key[a] + key[b]) * np.uint64(0x9E3779B97F4A7C15)
    favour = max(0, int(np.log2(len(a) / SAMPLE)) - 1) * ~np.isnan(known.labels(a, b))
    draw >>= favour.astype(np.uint64)
    limit = np.partition(draw, SAMPLE)[SAMPLE]
    chosen = draw <= limit
    count = np.maximum(1, 2.0 ** (64 - favour[chosen]) / float(limit))
    return a[chosen], b[chosen], count.astype(np.float32)


def _sample(
    profiles: Profiles, known: KnownHomes, a: Int32s, b: Int32s, count: Floats
) -> PairSample:
    values = in_chunks(lambda i, j: measure(Facts(profiles, a[i:j], b[i:j])), len(a), chunk=CHUNK)
    nearby = profiles.stays.usual_sites_in_common(a, b) > 0
    return PairSample(np.hstack(values), count, known.labels(a, b), nearby)


def _unlinked_sample(
    profiles: Profiles, known: KnownHomes, residents: Members, linked: Keys, unlinked: Keys
) -> tuple[PairSample, NDArray[np.bool_]]:
    """A stratified sample of the unlinked pairs with a usual site in common.

    The candidates are one stratum and all the other pairs are the second, which is also returned.
    """
    stays = profiles.stays
    candidates = _draw(profiles, known, unlinked)
    nearby = stays.usual_sites_in_common(*candidates[:2]) > 0
    random = random_neighbours(stays, residents, STRANGERS)
    unlisted = (rows_of(linked, *random[:2]) < 0) & (rows_of(unlinked, *random[:2]) < 0)
    columns = (
        np.r_[one[nearby], two[unlisted]] for one, two in zip(candidates, random, strict=True)
    )
    sample = _sample(profiles, known, *columns)
    return sample, np.arange(len(sample.count)) >= nearby.sum()


def _apartness(profiles: Profiles, keys: Keys) -> Floats:
    a, b = pair_ends(keys)
    found = in_chunks(lambda i, j: apartness(*overlaps(profiles.stays, a[i:j], b[i:j])), len(a))
    return np.concatenate(found)


def _skipping_limit(apart: Floats, chance: Floats) -> float:
    """The apartness beyond which the model finds next to no housemates. Most calls go that far."""
    order = np.argsort(-apart, kind="stable")
    kept = np.cumsum(chance[order]) > SKIPPED_SHARE * chance.sum()
    return float(apart[order][kept].max(initial=0))


def _weigh(
    profiles: Profiles, keys: Keys, weigh: Weigh, linked: bool = False, hinted: bool = False
) -> Weighed:
    a, b = pair_ends(keys)
    log_odds, apart, crowd = np.empty((3, len(keys)), np.float32)
    parts = np.empty((len(keys), len(TOPICS)), np.float32)

    def fill(start: int, stop: int) -> None:
        rows = slice(start, stop)
        values = measure(Facts(profiles, a[rows], b[rows]))
        log_odds[rows], parts.T[:, rows] = weigh(values)
        apart[rows], crowd[rows] = (values[NAMES.index(name)] for name in ("apart", "crowd"))

    in_chunks(fill, len(keys), chunk=CHUNK)
    flags = np.full(len(keys), linked), np.full(len(keys), hinted)
    return Weighed(keys, *flags, log_odds, apart, crowd, parts)
