"""The evidence for and against two lines sharing a home, in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hearthline.graph.window import Window
from hearthline.households.facts import Facts, Profiles
from hearthline.households.published import tie_evidence, tie_weight
from hearthline.settings.households import HouseholdSettings

# A topic, what the records show, and which way that leans when the model has no say on it.
Finding = tuple[str, str, float]
LEANS = {2.5: "Strongly for", 0.4: "For", -0.4: "Neither way", -2.5: "Against"}
VERDICTS = {0.9: "very probably", 0.6: "probably", 0.4: "may or may not"}


def explain_pair(
    window: Window, a: int, b: int, link: dict[str, Any] | None, settings: HouseholdSettings
) -> list[str]:
    """A verdict, then each piece of evidence, from the most for to the most against.

    `window` need hold only the two lines' own pairs and places. `link` is their row of `links`.
    """
    ends = [np.array([line], np.int32) for line in sorted((a, b))]
    facts = Facts(Profiles(window, settings.largest_home), *ends)
    evidence = tie_evidence(window, *ends)
    findings = [*_calls(facts), *_papers(facts), *_places(facts, int(evidence["nights"][0]))]
    link = link or {}
    if link.get("last_month"):
        findings.append(("last_month", "they were one household last month", 1))
    if survey := link.get("survey"):
        said = "in one home" if survey > 0 else "in different homes"
        findings.append(("survey", f"the list of known households has them {said}", 0))
    leaning = [(link.get(topic, lean), text) for topic, text, lean in findings]
    sentences = [f"{_lean(lean)}: {text}." for lean, text in sorted(leaning, reverse=True)]
    if settings.method == "learned":
        return [_verdict(link), *sentences]
    weight = tie_weight(evidence, settings)[0]
    rule = (
        f"a strong tie needs {settings.tau:g}"
        if settings.method == "ties"
        else "tied lines with one home antenna are joined"
    )
    return [
        f"Their calls, nights and account make a tie of weight {weight:.2f}; {rule}.",
        *sentences,
    ]


def _verdict(link: dict[str, Any]) -> str:
    chance = link.get("probability")
    if chance is None:
        return "The evidence between these two lines alone is too little to put them in one home."
    words = next((text for least, text in VERDICTS.items() if chance >= least), "probably do not")
    return f"They {words} share a home: the chance is {np.clip(chance, 0.01, 0.99):.0%}."


def _lean(log_odds: float) -> str:
    return next((text for least, text in LEANS.items() if log_odds >= least), "Strongly against")


def _count(number: float, thing: str) -> str:
    return f"1 {thing}" if round(number) == 1 else f"{round(number) or 'no'} {thing}s"


def _calls(facts: Facts) -> Iterator[Finding]:
    calls = facts.calls[0]
    if calls:
        times = "once" if calls == 1 else _count(calls, "time")
        shares = sorted(calls / traffic[0] for traffic in facts.each(facts.profiles.traffic))
        yield (
            "calls",
            f"they called or texted each other {times}, which is {shares[1]:.0%} "
            f"of one line's calls and texts and {shares[0]:.0%} of the other's",
            shares[0] > 0.1,
        )
        length = f"a call lasts about {_count(facts.seconds[0], 'second')}, and "
        yield (
            "habits",
            f"{length if facts.timed[0] else ''}{facts.column('work')[0] / calls:.0%} of their "
            f"contact is in working hours and {facts.column('night')[0] / calls:.0%} at night",
            0,
        )
    else:
        yield "silence", "they never called or texted each other", -1
    common = len(facts.contact_calls)
    yield "contacts", f"they have {_count(common, 'contact')} in common", 1 if common else -1


def _papers(facts: Facts) -> Iterator[Finding]:
    for topic, shared, sizes in (
        ("account", facts.same_account, facts.account_sizes),
        ("address", facts.same_address, facts.address_sizes),
    ):
        if shared[0]:
            small = sizes[0][0] <= facts.profiles.largest_home
            yield topic, f"they share an {topic}, which has {_count(sizes[0][0], 'line')}", small
        elif sizes[0][0] and sizes[1][0]:
            yield topic, f"each has a different {topic}", -1


def _places(facts: Facts, nights: int) -> Iterator[Finding]:
    places = facts.places
    if not places.evidence[0]:
        yield (
            "unseen",
            "at least one was never seen at an antenna, so where it sleeps is unknown",
            0,
        )
        return
    moved = ["", "; one has moved home lately", "; both have moved home lately"][
        np.count_nonzero(places.moved)
    ]
    overlap = f"their usual places overlap by {places.overlap[0]:.0%}"
    if places.apart[0]:
        yield "apart", f"they spend their nights in different places ({overlap}){moved}", -3
        return
    yield (
        "places",
        f"{overlap}, and they spent {_count(nights, 'night')} at the same antenna{moved}",
        1 if places.overlap[0] > 0.5 else -1,
    )
    away = places.sum(places.unusual * places.nights.both)[0]
    yield (
        "trips",
        f"they spent {_count(away, 'night')} away from home together, and on "
        f"{_count(places.one_away[0], 'night')} only one was away",
        away > 1,
    )
