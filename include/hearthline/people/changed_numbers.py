"""Find changed numbers: new lines that carry on where an old line stopped.

There are no labels, but every line that stayed is an example: its last month is a new line, and its
earlier months are the old one. A new line is then one of three things: an old line's person, a new
housemate of that person's household, or a stranger. How common each is comes from the month itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearthline.graph.groups import Keys, pair_keys, rows_of, same
from hearthline.graph.lookups import distinct, totals
from hearthline.graph.places import places_of
from hearthline.graph.threads import in_chunks, side_by_side
from hearthline.graph.window import DAYS, NO_DATE, Int32s, Lines, Window
from hearthline.people.candidates import Tokens, best_matches, place_tokens, place_tokens_among
from hearthline.people.contacts import compare_contacts, contacts_of
from hearthline.people.matching import FEWEST_EXAMPLES, Classifier, Links, Numbers, one_to_one
from hearthline.people.similarity import Features, compare_places
from hearthline.people.traces import days_between, traces_of, visitors_of

# How many of the lines that stayed serve as examples: about a hundred for each weight fitted.
EXAMPLES = 2_000
# The two limits trade precision for recall. docs/people.md has their result on generated cities.
# A link needs this probability. Most links are far surer, so their precision is higher.
LINK = 0.6
# And this one if the old line is still in use, since a mistake then merges two living lines.
LINK_IN_USE = 0.8
# EM settles in about half as many rounds on generated cities.
ROUNDS = 15
# An old number may still be listed in the month of the change, and even be in use.
IN_USE, SILENT = 0, 1


@dataclass(frozen=True)
class Turnover:
    """Per line, subscribers first and then the window's former lines."""

    lines: Lines
    node: Int32s  # -1 if it is in no pair
    arrived: Int32s  # how many months ago a line that may be a new number came; else -1
    # For a line that may be an old number: IN_USE, SILENT, or SILENT plus the months since it was
    # last listed. Else -1.
    stopped: Int32s


def find_changed_numbers(window: Window, turnover: Turnover, calling: Keys) -> Links:
    """Pairs of an old line `a` and a new line `b`. `calling` are the pairs of nodes in touch.

    `window` has sites for antennas.
    """
    new, stopped = np.flatnonzero(turnover.arrived >= 0), turnover.stopped
    if len(window.month_starts) < 2 or not len(new):
        return Links.none()
    stayed = np.flatnonzero((turnover.arrived < 0) & (stopped == IN_USE))
    key = turnover.lines.key[stayed]
    stayed = stayed[key <= np.sort(key)[:EXAMPLES].max(initial=0)]
    months = MonthComparison(window, turnover, np.append(stayed, new).astype(np.int32))
    is_example = np.arange(len(months.line)) < len(stayed)

    models = _fit(months, is_example, calling)
    if models is None:
        return Links.none()
    new_tokens = months.latest_tokens.of(~is_example)
    old = np.flatnonzero(stopped >= SILENT)
    new_billing = _weak_tokens(turnover.lines, new, np.flatnonzero(~is_example), months.latest.home)
    old_billing = _weak_tokens(turnover.lines, old, old, months.earlier.home)
    offered, held = months.earlier_tokens, months.tokens_held
    # Two searches, so that the many lines in use don't crowd out the few that stopped.
    searches = side_by_side(
        lambda: best_matches(new_tokens, offered.of(stopped == IN_USE), held),
        lambda: best_matches(
            new_tokens + new_billing,
            offered.of(stopped >= SILENT) + old_billing,
            held + old_billing.per_line(len(held)),
        ),
    )
    a, row = np.hstack(searches)
    b = months.line[row]
    # The old line was listed until the new one came, or until the month before or the one before.
    gap = np.maximum(stopped[a] - SILENT, 0) - turnover.arrived[b]
    possible = (a != b) & (gap >= 0) & (gap <= 2) & ~months.in_touch(a, b, calling)
    a, b, row = a[possible], b[possible], row[possible]
    if not len(a):
        return Links.none()
    against_stranger, against_housemate = models.ratios(months.compare(a, row))
    probability = _weigh(turnover, a, b, against_stranger, against_stranger / against_housemate)
    sure = probability >= np.where(stopped[a] == IN_USE, LINK_IN_USE, LINK)
    return Links.among(a, b, probability, sure)


class MonthComparison:
    """Every line's earlier months, and the last month of the subscribers in `line`."""

    def __init__(self, window: Window, turnover: Turnover, line: Int32s) -> None:
        self.line, self.node, self.account = line, turnover.node, turnover.lines.account
        side_by_side(
            lambda: self._trace(window),
            lambda: self._list_contacts(window),
        )
        old, new = self._old_contacts, self._new_contacts
        by_place, by_contact = place_tokens(self.latest), Tokens(*new.of(new.own_node))
        self.latest_tokens = by_place + by_contact
        # Of the earlier months' tokens, only those that some line of `line` has can be matched.
        offered, held = place_tokens_among(self.earlier, by_place.token)
        self.tokens_held = held + np.diff(old.start)[old.own_node]
        line_of = np.full(window.nodes + 1, -1, np.int32)
        line_of[old.own_node] = np.arange(len(self.node))
        wanted = distinct(by_contact.token)
        which, holder = old.of(wanted)
        is_line = line_of[holder] >= 0
        holders = Tokens(line_of[holder[is_line]], wanted[which[is_line]])
        self.earlier_tokens = offered + holders
        self._known_to = totals(holders.token, np.ones_like(holders.token), window.nodes)

    def _trace(self, window: Window) -> None:
        last_month = window.month_starts[-1]
        self.earlier = traces_of([window.places, window.former.places], days_between(0, last_month))
        self.latest = traces_of(
            [places_of(window.places, self.line)], days_between(last_month, DAYS)
        )
        self._visitors = visitors_of(self.earlier, len(window.antennas.name))

    def _list_contacts(self, window: Window) -> None:
        pairs = window.pairs
        self._old_contacts = contacts_of(window, self.node, pairs.events() - pairs.recent)
        self._new_contacts = contacts_of(window, self.node[self.line], pairs.recent)

    def compare(self, a: Int32s, row: Int32s) -> Features:
        """Line `a`'s earlier months against the last month of `line[row]`."""
        contacts = self._old_contacts, self._new_contacts, self._known_to

        def some(start: int, stop: int) -> Features:
            old, new = a[start:stop], row[start:stop]
            other = old != self.line[new]
            by_site = compare_places(self.earlier, self._visitors, self.latest, old, new, other)
            return np.hstack([by_site, compare_contacts(*contacts, old, new)])

        return np.concatenate(in_chunks(some, len(a)))

    def in_touch(self, a: Int32s, b: Int32s, calling: Keys) -> NDArray[np.bool_]:
        ends = self.node[a], self.node[b]
        return rows_of(calling, np.minimum(*ends), np.maximum(*ends)) >= 0


@dataclass(frozen=True)
class Models:
    stranger: Classifier
    housemate: Classifier | None
    lines: int  # that an example was told from
    housemates: float  # examples of a housemate for each example of one person

    def ratios(self, features: Features) -> tuple[Numbers, Numbers]:
        """The likelihood ratios of one person against strangers, and against housemates."""
        against_stranger = self.stranger.odds(features) * self.lines
        if self.housemate is None:
            return against_stranger, against_stranger
        return against_stranger, self.housemate.odds(features) * self.housemates


def _fit(months: MonthComparison, is_example: NDArray[np.bool_], calling: Keys) -> Models | None:
    lines, rows = len(months.node), np.flatnonzero(is_example).astype(np.int32)
    if len(rows) < FEWEST_EXAMPLES:
        return None
    tokens = months.latest_tokens.of(is_example)
    closest = pair_keys(*best_matches(tokens, months.earlier_tokens, months.tokens_held))
    closest = distinct(np.append(closest, pair_keys(months.line[rows], rows)))
    # A sample stands for all other pairs: one line with the same home, and one from anywhere.
    random = np.random.default_rng(0)
    home = months.earlier.home
    by_home = np.sort(pair_keys(home, np.arange(lines)))
    sizes = np.bincount(home + 1, minlength=months.latest.home.max() + 2)
    own = months.latest.home[rows] + 1
    nearby = by_home[
        (np.cumsum(sizes)[own] - 1 - random.random(len(rows)) * sizes[own]).astype(int)
    ]
    anywhere = random.integers(lines, size=len(rows))
    a = np.concatenate([closest >> 32, nearby, anywhere]).astype(np.int32)
    row = np.concatenate([closest, rows, rows]).astype(np.int32)
    count = np.concatenate([np.ones(len(closest)), sizes[own], lines * (home[anywhere] + 1 != own)])
    count[len(closest) :] *= rows_of(closest, a[len(closest) :], row[len(closest) :]) < 0

    features, b = months.compare(a, row), months.line[row]
    itself, near = a == b, home[a] == home[b]
    housemate = near & ~itself & (months.in_touch(a, b, calling) | same(months.account, a, b))
    housemate[len(closest) :] = False
    stranger = Classifier.fit(features[~housemate], itself[~housemate], count[~housemate])
    if housemate.sum() < FEWEST_EXAMPLES:
        return Models(stranger, None, lines, 0)
    one_home = housemate | (itself & (count > 0))
    second = Classifier.fit(features[one_home], itself[one_home])
    return Models(stranger, second, lines, housemate.sum() / len(rows))


def _billing(lines: Lines) -> list[Int32s]:
    """Account, address and activation date, each as codes with -1 for none."""
    days = lines.activated_on
    dated = days != NO_DATE
    return [lines.account, lines.address, np.where(dated, days - days.min(), -1)]


def _weak_tokens(lines: Lines, line: NDArray, row: NDArray, home: Int32s) -> Tokens:
    """Billing and the home site: they single a line out only among the few that left."""
    codes = np.stack([home[row], *(column[line] for column in _billing(lines))])
    kind, entry = np.nonzero(codes >= 0)
    return Tokens(row[entry].astype(np.int32), (kind + 1) << 32 | codes[kind, entry])


def _weigh(
    turnover: Turnover, a: Int32s, b: Int32s, as_person: Numbers, as_housemate: Numbers
) -> Numbers:
    """The probability that each pair is one person, from its likelihood ratios against strangers.

    EM estimates how many new lines are changed numbers and how many are housemates, and how often
    a new line takes over each field of billing. An account or an address says only that the
    household is the same. An activation date that was kept says that the person is.
    """
    arrived, stopped = turnover.arrived, turnover.stopped
    months = max(arrived.max(), stopped.max()) + 1
    timing = arrived[b] * months + stopped[a]
    new, old = (np.bincount(ago[ago >= 0], minlength=months) for ago in (arrived, stopped))
    agreement, comparable = np.zeros((3, len(a))), np.zeros((3, len(a)), bool)
    for field, codes in enumerate(_billing(turnover.lines)):
        holders = np.bincount(codes + 1)[codes[a] + 1] - 1
        agreement[field] = same(codes, a, b) * len(codes) / np.maximum(holders, 1)
        comparable[field] = (codes[a] >= 0) & (codes[b] >= 0)

    # Old and new lines are numbered apart, and densely, so that the rivalries fit the cache.
    rivals = np.unique([a, b + len(stopped)], return_inverse=True)[1].astype(np.int32)
    excess = comparable * (agreement - 1)
    kept = np.full((3, 1), 0.2)
    found = np.tile(0.05 * np.minimum.outer(new, old), (2, 1, 1))  # persons, and housemates
    for _ in range(ROUNDS):
        # The one added to what is left keeps a small town from concluding that nobody is.
        new_left = np.maximum(new - found.sum(axis=(0, 2)), 0.1 * new) + 1
        old_left = np.maximum(old - found.sum(axis=(0, 1)), 0.1 * old) + 1
        prior = (found / np.outer(new_left, old_left)).reshape(2, -1)[:, timing]
        by_field = 1 + kept * excess
        person, housemate = prior * by_field[0] * by_field[1] * [as_person, as_housemate]
        person *= by_field[2]
        related = one_to_one(rivals[0], rivals[1], person + housemate)
        probability = related * person / (person + housemate + 1e-30)
        shares = probability, related - probability
        found = np.reshape([np.bincount(timing, p, months**2) for p in shares], found.shape)
        weight = comparable * [related, related, probability]
        taken_over = (weight * kept * agreement / by_field).sum(axis=1, keepdims=True)
        kept = (taken_over + 0.2) / (weight.sum(axis=1, keepdims=True) + 1)
    return probability
