import json
import random
import re
from collections import Counter, defaultdict
from datetime import date, timedelta
from functools import cache

import pyarrow as pa
import pytest

from hearthline.households.events import EVENTS
from hearthline.households.identity import carry_ids, ids_founded_by
from tests.people.handwritten import Months, keys_of

JANUARY, FEBRUARY, MARCH = (date(2026, month, 1) for month in (1, 2, 3))
CURRENT = pa.schema(
    {
        "key": pa.uint64(),
        "line": pa.string(),
        "activated_on": pa.date32(),
        "household": pa.int32(),
        "home_antenna": pa.string(),
        "moved": pa.bool_(),
        "founded": pa.int32(),
        "recycled": pa.bool_(),
    }
)


def key_of(line):
    return 2**64 - ord(line)


@cache
def nth_id(line, count=0):
    return ids_founded_by(key_of(line))[count]


class Operator:
    """Runs months in turn. A line is a letter, and a household a word."""

    def __init__(self):
        self.founded, self.members, self.month = Counter(), None, 0

    def run(
        self, homes, dates=None, moved=(), recycled="", erased="", min_jaccard=0.5, handovers=None
    ):
        rows = [
            {
                "key": key_of(line),
                "line": line,
                "activated_on": (dates or {}).get(line),
                "household": 1000 - 7 * index,
                "home_antenna": f"A{self.month}",
                "moved": home in moved,
                "founded": self.founded[line],
                "recycled": line in recycled,
            }
            for index, home in enumerate(homes.split())
            for line in home
        ]
        self.current = sorted(rows, key=lambda row: row["line"])
        self.previous = self.members
        if self.members is not None:
            keep = [line not in erased for line in self.members["line"].to_pylist()]
            self.previous = self.members.filter(pa.array(keep, pa.bool_()))
        self.month += 1
        current = pa.Table.from_pylist(self.current, CURRENT)
        carried = carry_ids(
            current, self.previous, date(2026, self.month, 1), min_jaccard, handovers
        )
        self.members, self.figures = carried.members, carried.figures
        self.rows = {row["line"]: row for row in carried.members.to_pylist()}
        events = [tuple(row.values()) for row in carried.events.to_pylist()]
        self.events = [event if event[1] == "renumbered" else event[:-1] for event in events]
        for line, row in self.rows.items():
            self.founded[line] = row["founded"]
        return {line: row["household_id"] for line, row in self.rows.items()}


def test_an_id_is_a_fixed_function_of_key_and_count():
    ids = ids_founded_by(1)
    assert ids[:2] == ["Ha6b1f920d315c5eb717", "H8463f7619acc67228f1"]
    assert len({*ids, *ids_founded_by(2), *ids_founded_by(3)}) == 3600
    assert all(re.fullmatch("H[0-9a-f]{19}", each) for each in ids)


def test_the_first_month_has_heads_and_no_events():
    operator = Operator()
    ids = operator.run("abc de", dates={"b": date(1969, 1, 1), "c": date(2001, 1, 1)})
    assert ids == dict.fromkeys("abc", nth_id("b")) | dict.fromkeys("de", nth_id("d"))
    assert [line for line, row in operator.rows.items() if row["is_head"]] == ["b", "d"]
    assert operator.events == []
    assert json.loads(json.dumps(operator.figures))["lines_compared"] == 0


def test_a_cancelling_head_ends_the_id_and_the_lineage_goes_on():
    operator = Operator()
    old = operator.run("abc")["a"]
    new = operator.run("bc")["b"]
    assert (operator.rows["c"]["lineage_id"], operator.rows["c"]["first_month"]) == (old, FEBRUARY)
    assert {
        (old, "left", "a", None, "left_network"),
        (old, "ended", None, None, "left_network"),
        (new, "succeeds", None, old, "left_network"),
    } <= set(operator.events)
    assert operator.run("c")["c"] not in (old, new)
    assert (operator.rows["c"]["lineage_id"], operator.rows["c"]["first_month"]) == (old, MARCH)


def test_a_household_that_moves_keeps_its_id():
    operator = Operator()
    ids = operator.run("ab")
    assert operator.run("ab") == ids
    assert operator.events == []  # another antenna alone is no move
    assert operator.run("ab", moved=["ab"]) == ids
    assert operator.events == [(ids["a"], "moved", None, None, None)]
    assert operator.rows["b"]["first_month"] == JANUARY


def test_an_older_line_becomes_head_and_the_older_head_wins_a_merger():
    operator = Operator()
    ids = operator.run("bc d e")
    assert operator.run("abc de") == ids | {"a": ids["b"], "e": ids["d"]}
    assert (ids["b"], "head_changed", "a", None, "older_line") in operator.events
    assert (ids["e"], "merged_into", None, ids["d"], "regrouped") in operator.events


def test_a_recycled_number_inherits_nothing():
    operator = Operator()
    operator.run("a")
    assert operator.run("a", recycled="a") == {"a": nth_id("a", 1)}
    assert operator.rows["a"]["lineage_id"] == nth_id("a", 1)
    assert {event[-1] for event in operator.events} == {"recycled"}


class OperatorWithPeople(Operator):
    def __init__(self):
        super().__init__()
        self.months = Months()

    def run(self, homes, persons, dates=None):
        """`dates` are days since 1970."""
        lines = homes.replace(" ", "")
        before = self.months.lines if self.month else ""
        self.months.run(lines, persons, dates=dates)
        days = {line: date(1970, 1, 1) + timedelta((dates or {}).get(line, 100)) for line in lines}
        return super().run(homes, days, handovers=self.months.people.handovers(keys_of(before)))

    def heads(self):
        return "".join(line for line, row in self.rows.items() if row["is_head"])


@pytest.mark.parametrize("dates", [{}, {"b": 1, "z": 900}], ids=["tied", "older"])
def test_a_head_with_a_new_number_keeps_the_id_and_stays_head(dates):
    operator = OperatorWithPeople()
    name = operator.run("bc", {7: "b"}, dates)["b"]
    assert operator.run("zc", {7: "z"}, dates) == {"c": name, "z": name}
    assert operator.events == [
        (name, "joined", "z", name, "renumbered"),
        (name, "left", "b", name, "renumbered"),
        (name, "renumbered", "z", None, None, "b"),
    ]
    assert operator.heads() == "z"
    operator.run("zc", {7: "z"}, dates)
    assert (operator.heads(), operator.events) == ("z", [])


def test_a_new_number_does_not_become_head_by_its_spelling():
    operator = OperatorWithPeople()
    operator.run("bc", {7: "c"})
    operator.run("ba", {7: "a"})
    assert operator.heads() == "b"


def test_a_head_that_drops_one_of_two_sims_cancels_it_and_keeps_the_id():
    operator, dates = OperatorWithPeople(), {"a": 1, "c": 900}
    name = operator.run("abc", {7: "ac"}, dates)["a"]
    assert operator.run("bc", {7: "c"}, dates) == {"b": name, "c": name}
    assert (operator.heads(), operator.events) == ("c", [(name, "left", "a", None, "left_network")])


def test_numbers_that_overlap_for_a_month_are_no_cancellation():
    operator = OperatorWithPeople()
    name = operator.run("a", {7: "a"})["a"]
    operator.run("az", {7: "az"})
    assert operator.run("z", {7: "z"}) == {"z": name}
    assert [event[1:] for event in operator.events] == [
        ("left", "a", name, "renumbered"),
        ("renumbered", "z", None, None, "a"),
    ]


def test_a_new_number_in_another_home_names_both_households():
    operator = OperatorWithPeople()
    ids = operator.run("ab cd", {7: "b"})
    operator.run("a cdz", {7: "z"})
    assert (ids["c"], "renumbered", "z", ids["a"], None, "b") in operator.events


def expected_month(current, previous, month, min_jaccard):
    """The rule in plain Python: each line's (ID, is head, first month, lineage), and the events."""
    now, was = ({row["line"]: row for row in rows} for rows in (current, previous))
    groups, homes = defaultdict(set), defaultdict(set)
    for row in current:
        groups[row["household"]].add(row["line"])
    for row in previous:
        homes[row["household_id"]].add(row["line"])
    groups = [frozenset(group) for group in groups.values()]
    alive = {line for line in was if line in now and not now[line]["recycled"]}
    old_head = {row["household_id"]: row["line"] for row in previous if row["is_head"]}
    old = {row["household_id"]: row for row in previous}

    def age(line):
        return now[line]["activated_on"] or date.max, line

    def shared(home, group):
        return homes[home] & alive & group

    def main(flows):
        ranked = {(-len(shared(*f)), min(map(age, shared(*f)))): f for f in flows if shared(*f)}
        return ranked[min(ranked)] if ranked else (None, None)

    def why_left(line):
        return "regrouped" if line in alive else "recycled" if line in now else "left_network"

    def why_joined(line):
        return "regrouped" if line in alive else "recycled" if now[line]["recycled"] else "new_line"

    ids = {}
    for group in groups:
        head = min(group, key=age)
        claims = [
            home
            for home in homes
            if old_head.get(home) in group & alive
            and len(shared(home, group)) / len(homes[home] & alive | group) >= min_jaccard
        ]
        fresh = nth_id(head, now[head]["founded"])
        ids[group] = min(claims, key=lambda home: age(old_head[home]), default=fresh)
    ended = set(homes) - set(ids.values())
    destination = {home: main((home, group) for group in groups)[1] for home in homes}

    members, events, unsucceeded = {}, [], set(ended)
    for group, name in ids.items():
        head, first, lineage = min(group, key=age), month, name
        source = main((home, group) for home in homes)[0]
        if name in homes:
            first, lineage = old[name]["first_month"], old[name]["lineage_id"]
            if head != old_head[name]:
                events.append((name, "head_changed", head, None, "older_line"))
            if now[head]["moved"]:
                events.append((name, "moved", None, None, None))
        else:
            reason = "regrouped" if source else why_joined(head)
            if source in ended and destination[source] == group:
                lineage, reason = old[source]["lineage_id"], why_left(old_head.get(source))
                events.append((name, "succeeds", None, source, reason))
                unsucceeded.remove(source)
            events.append((name, "formed", None, None, reason))
            events += [
                (name, "split_from", None, home, "regrouped")
                for home in homes
                if shared(home, group) and not (home in ended and destination[home] == group)
            ]
        members |= {line: (name, line == head, first, lineage) for line in group}
    events += [(home, "ended", None, None, why_left(old_head.get(home))) for home in ended]
    events += [
        (home, "merged_into", None, ids[destination[home]], "regrouped")
        for home in unsucceeded
        if destination[home]
    ]
    for line in {*now, *was}:
        before = was[line]["household_id"] if line in was else None
        after = members[line][0] if line in now else None
        if line in was and (before != after or line not in alive):
            events.append((before, "left", line, after if line in alive else None, why_left(line)))
        if line in now and (before != after or line not in alive):
            other = before if line in alive else None
            events.append((after, "joined", line, other, why_joined(line)))
    return members, events, alive


@pytest.mark.parametrize("min_jaccard", [0.2, 0.5, 1])
def test_random_years_follow_the_plain_rule(min_jaccard):
    letters, seen = "abcdefghijklmnopqrst", set()
    for seed in range(12):
        rng, operator, ended = random.Random(seed), Operator(), set()
        dates = {line: rng.choice([None, JANUARY, FEBRUARY, MARCH]) for line in letters}
        home = {line: rng.randrange(8) for line in letters}
        for month in range(1, 13):
            home |= {line: rng.randrange(8) for line in rng.sample(letters, rng.randrange(8))}
            present = rng.sample(letters, rng.choice([0, 14, 18, 19, 20, 20, 20]))
            words = ["".join(line for line in present if home[line] == h) for h in range(8)]
            moved = [word for word in words if rng.random() < 0.2]
            recycled, erased = rng.sample(letters, 1), set(letters[::3]) - set(present)
            ids = operator.run(" ".join(words), dates, moved, recycled, erased, min_jaccard)

            previous = operator.previous.to_pylist() if month > 1 else []
            members, events, alive = expected_month(
                operator.current, previous, date(2026, month, 1), min_jaccard
            )
            columns = "household_id", "is_head", "first_month", "lineage_id"
            assert {k: tuple(map(r.get, columns)) for k, r in operator.rows.items()} == members
            assert Counter(operator.events) == Counter(events if month > 1 else [])
            assert operator.events == sorted(
                operator.events, key=lambda e: (e[0], EVENTS.index(e[1]), e[2] or "")
            )
            before = {row["line"]: row["household_id"] for row in previous}
            assert operator.figures == {
                "lines_compared": len(alive),
                "lines_kept_id": sum(before[line] == ids[line] for line in alive),
                "households_before": len(set(before.values())),
                "households_kept": len({*before.values()} & {*ids.values()}),
                "events": {name: sum(e[1] == name for e in operator.events) for name in EVENTS},
            }
            assert not ended & set(ids.values())
            ended |= set(before.values()) - set(ids.values())
            seen |= {event[1] for event in operator.events}
    assert seen >= set(EVENTS) - {"head_changed", "renumbered"}
