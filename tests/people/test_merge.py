"""The window by person, against a plain sum."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

from hearthline.graph.places import places_of
from hearthline.graph.window import Clients, FormerLines
from hearthline.income.by_person import merge_clients
from hearthline.people.link import find_people
from hearthline.people.merge import lines_of, merge_window
from hearthline.people.traces import owners
from tests.households.handmade import handmade


def with_former_lines(window, persons, former):
    """The last `former` lines have left. `persons` has every line's stated code."""
    count = len(window.lines) - former
    lines = replace(window.lines, stated_person=np.array(persons, np.int32))
    now, gone = np.arange(count), np.arange(count, count + former, dtype=np.int32)
    return replace(
        window,
        lines=lines_of(lines, now),
        places=places_of(window.places, now),
        former=FormerLines(
            lines_of(lines, gone), gone, places_of(window.places, gone), np.ones(former, np.int32)
        ),
    )


@pytest.mark.parametrize("seed", range(10))
def test_calls_and_nights_add_up_by_person(seed):
    random = np.random.default_rng(seed)
    calls = {(a, b): 1 + a + b for a, b in random.integers(20, size=(90, 2)).tolist() if a != b}
    calls[0, 19] = 1
    nights = {
        (line, site): {day}
        for line, site, day in random.integers([16, 4, 90], size=(40, 3)).tolist()
    }
    window = with_former_lines(handmade(16, calls, nights), random.integers(-1, 9, 16), 4)
    people = find_people(window, infer=False)
    merged = merge_window(window, people)
    node, pairs, places = merged.node, merged.window.pairs, merged.window.places
    assert node[:12].tolist() == people.person.tolist()
    assert set(node) == set(range(merged.window.nodes))

    expected, slept = Counter(), defaultdict(int)
    for (a, b), count in calls.items():
        expected[node[a], node[b]] += count * (node[a] != node[b])
    ends = list(zip(pairs.a, pairs.b, strict=True))
    found = Counter(dict(zip(ends, pairs.calls_ab, strict=True)))
    found.update({(b, a): count for (a, b), count in zip(ends, pairs.calls_ba, strict=True)})
    assert +found == +expected
    assert ends == sorted(set(ends))
    assert (pairs.a < pairs.b).all()

    for (line, site), (day,) in nights.items():
        if node[line] < people.count:
            slept[node[line], site] |= 1 << day
    entries = zip(owners(places.start), places.antenna, places.nights.tolist(), strict=True)
    assert [((p, s), low | high << 64) for p, s, (low, high) in entries] == sorted(slept.items())


def test_a_window_without_links_is_not_copied():
    window = handmade(3, {(0, 1): 2})
    assert merge_window(window, find_people(window)).window is window


def test_a_person_takes_the_account_that_a_family_shares():
    window = with_former_lines(handmade(6, accounts=[0, 1, 1, -1, 2, 2]), [0, 0, 1, 2, 3, 2], 1)
    merged = merge_window(window, find_people(window, infer=False))
    assert merged.window.lines.account.tolist() == [1, 1, 2, 2]


def test_a_person_is_one_client_and_keeps_a_former_number_s_income():
    window = with_former_lines(handmade(5, {(0, 5): 1}), [0, 0, 1, 2, 1], 1)
    people = find_people(window, infer=False)
    nodes, incomes = np.array([0, 1, -1, 5], np.int32), np.array([100.0, 300, 50, 70])
    keys = np.array([0, 1, 4, 99], np.uint64)
    found = merge_clients(
        Clients(nodes, incomes, incomes, keys), people, merge_window(window, people)
    )
    assert dict(zip(found.clients.node, found.clients.income, strict=True)) == {
        0: 200,
        1: 50,
        3: 70,
    }
    np.testing.assert_array_equal(found.vouched, [200, 200, 50, np.nan])
