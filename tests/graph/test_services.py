from datetime import date

from hearthline.graph.services import without_services
from hearthline.in_memory import read_window
from hearthline.settings.households import HouseholdSettings
from tests.households.handmade import both_ways, handmade

COUPLES = [(line, line + 1) for line in range(0, 100, 2)]


def left(calls):
    window, count = without_services(
        handmade(100, both_ways(*COUPLES) | calls), HouseholdSettings()
    )
    return list(zip(window.pairs.a.tolist(), window.pairs.b.tolist(), strict=True)), count


def test_a_bulk_sender_and_a_helpline_are_dropped():
    sender = {(100, line): 1 for line in range(100)}
    helpline = {(line, 101): 2 for line in range(30)}
    assert left(sender | helpline) == (COUPLES, 2)


def test_a_subscriber_who_calls_everyone_keeps_their_own_partner():
    assert left({(0, line): 1 for line in range(2, 100)}) == (COUPLES, 1)


def test_a_sociable_person_is_no_service():
    pairs, count = left(both_ways(*((0, line) for line in range(2, 60)), count=1))
    assert (len(pairs), count) == (50 + 58, 0)


def test_the_two_service_like_participants_of_the_real_logs_are_found(shared):
    evidence = read_window(shared / "friends_family" / "inbox", date(2011, 2, 1))
    lines = evidence.subscribers["line"].to_pylist()
    before, after = evidence.window, without_services(evidence.window, HouseholdSettings())[0]

    def contacts(window, node):
        return (window.pairs.a == node).sum() + (window.pairs.b == node).sum()

    cut = [line for n, line in enumerate(lines) if contacts(after, n) < contacts(before, n) / 10]
    assert cut == ["fa10-01-04", "fa10-01-13"]
