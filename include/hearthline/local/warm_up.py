"""Compile the Numba loops at install time, on a tiny city, so that the first month is quick."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from hearthline.graph.services import without_services
from hearthline.graph.sites import at_sites, find_sites
from hearthline.households.by_person import detect_by_person
from hearthline.households.detection import Hints
from hearthline.in_memory import read_window
from hearthline.income.by_person import estimate_by_person
from hearthline.income.line_places import line_places
from hearthline.people.link import find_people
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.simulate import CITIES, write_city

if __name__ == "__main__":
    # Two months of a town with cells, second SIMs and changed numbers reach every loop.
    with TemporaryDirectory() as city:
        write_city(Path(city), replace(CITIES["town"], homes=500), date(2026, 1, 1), 2)
        evidence = read_window(Path(city, "inbox"), date(2026, 2, 1))
    window = without_services(evidence.window, HouseholdSettings())[0]
    sites, hints = find_sites(window), Hints.empty(len(window.lines))
    people = find_people(window, sites=sites)
    for settings in (HouseholdSettings(method="ties"), HouseholdSettings()):
        found, _ = detect_by_person(window, hints, people, settings, sites)
    places = line_places(at_sites(window, sites))
    estimate_by_person(window, evidence.clients, people, found.household, places, IncomeSettings())
