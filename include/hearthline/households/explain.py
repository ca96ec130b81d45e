"""The evidence for and against two lines sharing a home, in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hearthline.graph.groups import dense_codes
from hearthline.graph.sites import Sites, describe_sites, find_sites
from hearthline.graph.window import Int32s, Window
from hearthline.households.co_training import PLAINLY_APART
from hearthline.households.facts import Facts, Profiles
from hearthline.households.fixed_weights import tie_evidence, tie_weight
from hearthline.households.signals import apartness
from hearthline.households.stays import WORK
from hearthline.settings.households import HouseholdSettings

# A topic, what the records show, and which way that leans when the model has no say on it.
Finding = tuple[str, str, float]
LEANS = {2.5: "Strongly for", 0.4: "For", -0.4: "Neither way", -2.5: "Against"}
VERDICTS = {0.9: "very probably", 0.6: "probably", 0.4: "may or may not"}


def explain_pair(
    window: Window,
    a: int,
    b: int,
    link: dict[str, Any] | None,
    settings: HouseholdSettings,
    site_of_antenna: Int32s | None = None,
) -> list[str]:
    """A verdict, then each piece of evidence, from the most for to the most against.

    `window` need hold only the two lines' own pairs and places. `link` is their row of `links`.
    `site_of_antenna` has the month's sites, in any codes and with -1 for a placeholder. Two lines
    alone cannot show which antennas are placeholders, or where unlisted ones belong.
    """
    ends = [np.array([line], np.int32) for line in sorted((a, b))]
    sites = _sites(window, site_of_antenna)
    facts = Facts(Profiles(window, sites, settings.largest_home), *ends)
    evidence = tie_evidence(facts.window, *ends)
    findings = [*_calls(facts), *_papers(facts), *_places(facts, int(evidence["nights"][0]))]
    link = {name: value for name, value in (link or {}).items() if value is not None}
    if memory := link.get("last_month"):
        were = "one household" if memory > 0 else "in different households"
        findings.append(("last_month", f"they were {were} last month", 0))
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
        else "tied lines with one home site are joined"
    )
    return [
        f"Their calls, nights and account make a tie of weight {weight:.2f}; {rule}.",
        *sentences,
    ]


def _sites(window: Window, site_of_antenna: Int32s | None) -> Sites:
    if site_of_antenna is None:
        return find_sites(window)
    site, real = site_of_antenna.astype(np.int32), site_of_antenna >= 0
    site[real] = dense_codes(site[real])
    return describe_sites(window.antennas, site)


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
    sites = facts.sites
    if not sites.least_presence[0]:
        lately = " since one of them moved" if np.any(facts.moved) else ""
        text = f"at least one was never seen at an antenna{lately}, so where it sleeps is unknown"
        yield "unseen", text, 0
        return
    moved = ["", "; one has moved home lately", "; both have moved home lately"][
        np.count_nonzero(facts.moved)
    ]
    overlap = f"their usual places overlap by {sites.overlap[0]:.0%}"
    if apartness(*sites[:3])[0] >= PLAINLY_APART:
        yield "places", f"they spend their nights in different places ({overlap}){moved}", -3
        return
    alike = facts.cells.alike[0, 0]
    cells = f", on {'much the same' if alike > 0 else 'mostly different'} cells" if alike else ""
    yield (
        "places",
        f"{overlap}, and they spent {_count(nights, 'night')} at the same site{cells}{moved}",
        1 if sites.overlap[0] > 0.5 else -1,
    )
    yield (
        "trips",
        f"they spent {_count(sites.trip_nights[0], 'night')} away from home together, and on "
        f"{_count(sites.lone_nights[0], 'night')} one was away without the other",
        sites.trip_nights[0] > 1,
    )
    if sites.best[WORK, 0] > 1:
        yield "daytime", "on weekdays both go to a site that few of their neighbours use", 0
