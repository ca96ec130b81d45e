"""Find the month's households, by whichever method the settings choose."""

from dataclasses import replace

import pyarrow as pa

from hearthline.graph.groups import commonest, dense_codes, same
from hearthline.graph.sites import Sites, at_sites, find_sites
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Window
from hearthline.households.confidence import line_confidence
from hearthline.households.corrections import corrected
from hearthline.households.detection import Detection, Grouping, Hints
from hearthline.households.facts import Profiles
from hearthline.households.fixed_weights import fixed_weight_groups, tie_evidence
from hearthline.households.home_sites import find_homes
from hearthline.households.known import KnownHomes
from hearthline.households.learned import learned_groups
from hearthline.households.stays import Stays
from hearthline.settings.households import HouseholdSettings

__all__ = ["Detection", "Hints", "detect"]


def detect(
    window: Window, hints: Hints, settings: HouseholdSettings, sites: Sites | None = None
) -> Detection:
    """`window` has antennas as delivered. `sites` saves finding them again."""
    sites = find_sites(window) if sites is None else sites
    if settings.method == "learned":
        profiles = Profiles(window, sites, settings.largest_home)
        grouping = learned_groups(profiles, hints, settings)
        by_site, stays = profiles.window, profiles.stays
    else:
        by_site = at_sites(window, sites)
        stays = Stays.find(by_site)
        grouping = _scored_on_survey(
            fixed_weight_groups(by_site, settings), window, hints, settings
        )
    household = dense_codes(corrected(grouping, hints))
    inside = same(household, grouping.a, grouping.b)
    a, b = grouping.a[inside], grouping.b[inside]
    weight = grouping.weight[inside]
    homes, confidence, evidence = side_by_side(
        lambda: find_homes(window, sites, stays, household, hints.previous_antenna),
        lambda: line_confidence(window, stays.presence, household, grouping, hints),
        lambda: tie_evidence(by_site, a, b),
    )
    return Detection(
        household=household,
        community=commonest(household, grouping.community),
        home_site=homes.site,
        home_antenna=homes.antenna,
        moved=homes.moved,
        confidence=confidence,
        sites=sites,
        ties=pa.table({"a": a, "b": b, "weight": weight, **evidence}),
        links=grouping.links,
        figures=replace(
            grouping.figures,
            mean_confidence=round(float(confidence.sum(dtype=float)) / max(1, len(confidence)), 4),
            sites=len(sites),
            placeholders=int((sites.of_antenna < 0).sum()),
        ),
        notes=grouping.notes,
        surveyed=grouping.surveyed,
    )


def _scored_on_survey(
    grouping: Grouping, window: Window, hints: Hints, settings: HouseholdSettings
) -> Grouping:
    """Score a method that learns nothing on the homes that `learned` holds out, to compare them."""
    known = KnownHomes(window.lines, hints.known, settings.largest_home)
    if not known.held_out.any():
        return grouping
    whole = known.lists_whole_homes(grouping.a, grouping.b, grouping.chance)
    surveyed = known.held_out_pairs(grouping.household, whole)
    return replace(grouping, figures=known.score(surveyed, grouping.figures), surveyed=surveyed)
