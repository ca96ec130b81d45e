"""Compile the Numba loops at install time, on a tiny city, so that the first month is quick."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from hearthline.graph.sites import at_sites, find_sites
from hearthline.households.detect import Hints, detect
from hearthline.in_memory import read_window
from hearthline.income.estimate import estimate
from hearthline.income.line_places import line_places
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.simulate import CITIES, write_city

if __name__ == "__main__":
    month = date(2026, 1, 1)
    with TemporaryDirectory() as city:
        write_city(Path(city), replace(CITIES["town"], homes=500), month, 1)
        evidence = read_window(Path(city, "inbox"), month)
    window = evidence.window
    for settings in (HouseholdSettings(method="ties"), HouseholdSettings()):
        found = detect(window, Hints.empty(len(window.lines)), settings)
    places = line_places(at_sites(window, find_sites(window)))
    estimate(window, evidence.clients, found.household, places, IncomeSettings())
