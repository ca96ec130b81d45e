"""Find pairs of lines that one person carries, from where and when both are seen.

There are no labels, so the model learns from made-up second SIMs: each line's records are dealt
into two parts. Lines that call each other are two people, and most of the alike ones are
housemates. They serve as decoys, which show how many housemates a threshold would let through.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.compiling import compiled, popcount
from hearthline.graph.groups import Keys, pair_keys, pairs_within, rows_of, rows_of_keys
from hearthline.graph.lookups import distinct
from hearthline.graph.places import Masks
from hearthline.graph.threads import in_chunks
from hearthline.graph.window import DAYS, Int32s, Lines, Places
from hearthline.people.candidates import best_matches, place_tokens
from hearthline.people.corroboration import likelihood_ratios
from hearthline.people.matching import FEWEST_EXAMPLES, Classifier, Links, Numbers, one_to_one
from hearthline.people.similarity import Features, compare_nights, compare_places
from hearthline.people.traces import (
    Traces,
    days_between,
    days_seen,
    traces_of,
    visitors_of,
)

# The limits below trade precision for recall. docs/people.md has their result on generated cities.
# The model is fitted to the lines of whole home sites, up to about this many.
SAMPLE_LINES = 5_000
# A new link needs this probability. Most links are far surer, so their precision is higher.
NEW_LINK = 0.6
# The share of new links that may be housemates, as the decoys estimate it.
HOUSEMATE_SHARE = 0.06
# Last month's link stays while its odds would be this good if every line had a second SIM.
KEPT_ODDS = 0.05
# Housemates who never call each other, for each pair who do, where accounts can't tell.
# Generated cities have between 0.3 and 3.
SILENT_HOUSEMATES = 2.0
# Pairs with lower odds than this are dropped before the further signs are looked up.
FAINTEST_ODDS = 0.003
EVERY_DAY = days_between(0, DAYS)

Signs = Callable[[Int32s, Int32s], NDArray[np.int64]]  # as `corroboration.signs_of`


@dataclass(frozen=True)
class SitesSeen:
    """Where the lines were seen, by site. Most cities need only a sample's places put together."""

    sites: int
    home: Int32s  # per line; -1 for one that was never seen
    places_of: Callable[[NDArray[np.int64]], Places]  # of some lines, in ascending order


@dataclass(frozen=True)
class Scored:
    """Candidate pairs, with `a` below `b`."""

    a: Int32s
    b: Int32s
    features: Features
    calling: NDArray[np.bool_]

    def take(self, rows: NDArray[np.int64]) -> "Scored":
        return Scored(self.a[rows], self.b[rows], self.features[rows], self.calling[rows])


def find_second_sims(
    lines: Lines, sightings: SitesSeen, calling: Keys, known: Keys, signs_of: Signs
) -> Links:
    """The pairs of lines that are one person's.

    `calling` are the pairs that were in touch, and `known` are last month's links. Both are sorted.
    """
    sites = sightings.sites
    sample = _sample(sightings.home, sites)
    if len(sample) < FEWEST_EXAMPLES:
        return Links.none()
    places = sightings.places_of(sample)
    found = _candidates(places, sites, sample, calling)
    model = _fit(places, sites, lines.key[sample], sample, found)
    if model is None:
        return Links.none()
    silent = _silent_housemates(lines.account, calling)
    odds = model.odds(found.features)
    prior = _prior(found, odds, len(sample))
    # Where the sample shows no second SIMs, the rest of the city is not searched.
    has_some = bool(_accept(found, prior * odds, silent)[1].any())
    if not has_some and not len(known):
        return Links.none()
    if len(known) or len(sample) < np.count_nonzero(sightings.home >= 0):
        everyone = np.arange(len(lines))
        found = _candidates(
            sightings.places_of(everyone), sites, everyone, calling, known, search=has_some
        )
        odds = model.odds(found.features)

    kept = (rows_of(known, found.a, found.b) >= 0) & ~found.calling & (odds > KEPT_ODDS)
    worthwhile = np.flatnonzero(kept | (prior * odds > FAINTEST_ODDS))
    found, odds, kept = found.take(worthwhile), prior * odds[worthwhile], kept[worthwhile]
    if has_some:
        odds = _corroborated(found, odds, silent, signs_of(found.a, found.b))
    probability, new = _accept(found, odds, silent)
    new &= has_some & ~kept
    rivalled = np.zeros(len(lines), bool)
    rivalled[found.a[new]] = rivalled[found.b[new]] = True
    kept &= ~(rivalled[found.a] | rivalled[found.b])
    return Links.among(found.a, found.b, probability, new | kept)


def _corroborated(pairs: Scored, odds: Numbers, silent: float, signs: NDArray) -> Numbers:
    """The odds once the further signs are weighed, by EM.

    A near miss counts for more the closer it came, since those are what a link is confused with.
    """
    ratio = np.ones(len(odds))
    for _ in range(3):
        linked = _probability(pairs, odds * ratio) * ~pairs.calling
        missed = np.where(pairs.calling, 0, 1 - linked) * np.sqrt(odds / (1 + odds))
        ratio = likelihood_ratios(signs, linked, missed)
    return odds * ratio


def _sample(home: Int32s, sites: int) -> NDArray[np.int64]:
    """The lines of some whole home sites, so that each has all the neighbours it could pass for."""
    order = np.random.default_rng(0).permutation(sites)
    sizes = np.bincount(home[home >= 0], minlength=sites)[order]
    chosen = np.zeros(sites + 1, bool)  # the last entry is for lines without a home
    # A crowd that is larger than the sample would be all of it.
    ordinary = (sizes <= SAMPLE_LINES) | (sizes[sizes <= SAMPLE_LINES].sum() < SAMPLE_LINES)
    order, sizes = order[ordinary], sizes[ordinary]
    chosen[order[np.cumsum(sizes) - sizes < SAMPLE_LINES]] = True
    return np.flatnonzero(chosen[home])


def _candidates(
    places: Places,
    sites: int,
    line: NDArray[np.int64],
    calling: Keys,
    known: Keys | None = None,
    search: bool = True,
) -> Scored:
    """`line` gives the line of each entry of `places`, in ascending order."""
    traces = traces_of([places], EVERY_DAY)
    pairs = np.empty(0, np.int64) if known is None else known
    if search:
        tokens = place_tokens(traces, by_night=True)
        a, b = best_matches(tokens, tokens, tokens.per_line(len(line)))
        pairs = distinct(np.append(pairs, pair_keys(np.minimum(a, b), np.maximum(a, b))[a != b]))
    a, b = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
    features = _compare(traces, traces, sites, a, b)
    a, b = line[a].astype(np.int32), line[b].astype(np.int32)
    return Scored(a, b, features, rows_of(calling, a, b) >= 0)


def _compare(first: Traces, second: Traces, sites: int, a: Int32s, b: Int32s) -> Features:
    visitors = visitors_of(first, sites)

    def some(start: int, stop: int) -> Features:
        one, two = a[start:stop], b[start:stop]
        by_site = compare_places(first, visitors, second, one, two, one != two)
        return np.hstack([by_site, compare_nights(first, second, one, two)])

    return np.concatenate(in_chunks(some, len(a)))


def _fit(
    places: Places, sites: int, key: NDArray[np.uint64], line: NDArray[np.int64], real: Scored
) -> Classifier | None:
    """Learn to tell a line's other part from the parts of other lines."""
    main, second = (traces_of([part], EVERY_DAY) for part in _deal(places, key))
    offered = place_tokens(main, by_night=True)
    a, b = best_matches(place_tokens(second, by_night=True), offered, offered.per_line(len(key)))
    if min((a == b).sum(), (a != b).sum()) < FEWEST_EXAMPLES:
        return None
    features = _compare(main, second, sites, a, b)
    # Some of the "other" lines are real second SIMs. Each fit finds more, and they are set aside.
    row = rows_of(pair_keys(real.a, real.b), line[np.minimum(a, b)], line[np.maximum(a, b)])
    model = Classifier.fit(features, a == b)
    for _ in range(3):
        odds = model.odds(real.features)
        linked = _probability(real, _prior(real, odds, len(key)) * odds) * ~real.calling
        model = Classifier.fit(features, a == b, 1 - np.append(linked, 0)[row], model)
    return model


def _probability(pairs: Scored, odds: Numbers) -> Numbers:
    """Each pair's probability if nobody knew who calls whom."""
    return one_to_one(pairs.a, pairs.b, odds)


def _prior(pairs: Scored, odds: Numbers, lines: int) -> float:
    """What to multiply the model's odds by, as only some lines have a second SIM. Found by EM."""
    likely = np.flatnonzero((odds > 0.01) & ~pairs.calling)
    share = 0.2
    for _ in range(6):
        prior = share / (1 - share) ** 2
        linked = one_to_one(pairs.a[likely], pairs.b[likely], prior * odds[likely]).sum()
        share = min(2 * linked / lines, 0.6)
    return prior


def _accept(pairs: Scored, odds: Numbers, silent: float) -> tuple[Numbers, NDArray[np.bool_]]:
    """Each pair's probability, and which are sure enough to be new links.

    Going down from the surest, each decoy stands for `silent` housemates among the links so far.
    One more is assumed than they show, so a city with few alike pairs gets no link at all.
    """
    probability = _probability(pairs, odds)
    sure = np.flatnonzero(probability >= NEW_LINK)
    sure = sure[np.argsort(-odds[sure], kind="stable")]
    decoys, links = np.cumsum(pairs.calling[sure]), np.cumsum(~pairs.calling[sure])
    few_enough = np.flatnonzero(silent * decoys + 1 <= HOUSEMATE_SHARE * links)
    accepted = np.zeros(len(odds), bool)
    accepted[sure[: few_enough.max(initial=-1) + 1]] = True
    return probability, accepted & ~pairs.calling


def _silent_housemates(account: Int32s, calling: Keys) -> float:
    """The housemates who never call for each pair who do, as on accounts of two or three lines."""
    pairs = np.sort(pairs_within(account, 3))
    in_touch = (rows_of_keys(calling, pairs) >= 0).sum()
    if in_touch < FEWEST_EXAMPLES:
        return SILENT_HOUSEMATES
    return max(0.25, (len(pairs) - in_touch) / in_touch)


def _deal(places: Places, key: NDArray[np.uint64]) -> tuple[Places, Places]:
    """Deal each line's records into a main SIM and a quieter second one.

    In half the lines the two are seen independently, like two handsets. In the others, many of the
    second's nights are also the main one's, like two SIMs in one handset.
    """
    random = np.random.default_rng(int(np.bitwise_xor.reduce(key)))
    first, last, days = days_seen(places)
    to_second = random.uniform(0.2, 0.5, len(key))
    by_chance = (1 - to_second) * days / np.maximum(last - first + 1, 28)
    one_handset = random.random(len(key)) < 0.5
    at_night = np.where(one_handset, random.uniform(0.5, 1, len(key)), by_chance)
    parts = [
        _deal_masks(places.start, masks, to_second, to_both, random)
        for masks, to_both in [
            (places.nights, at_night),
            (places.days, by_chance / 2),
            (places.shoulders, by_chance / 2),
        ]
    ]
    main, second = (
        Places(places.start, places.antenna, *part) for part in zip(*parts, strict=True)
    )
    return main, second


@compiled
def _deal_masks(
    start: NDArray[np.int64],
    masks: Masks,
    to_second: Numbers,
    to_both: Numbers,
    random: np.random.Generator,
) -> tuple[Masks, Masks]:
    """A record goes to the second SIM with one chance, and then stays on the first with another."""
    main, second = masks.copy(), np.zeros_like(masks)
    for line in range(len(start) - 1):
        for entry in range(start[line], start[line + 1]):
            for word in range(2):
                bits = masks[entry, word]
                for _ in range(popcount(bits)):
                    bit = bits & ~(bits - np.uint64(1))
                    bits ^= bit
                    draw = random.random() / to_second[line]
                    if draw < 1:
                        second[entry, word] |= bit
                        if draw >= to_both[line]:
                            main[entry, word] ^= bit
    return main, second
