"""Months written out by hand, in which a line is a letter."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from hearthline.months import add_months
from hearthline.people.link import Known, find_people
from tests.households.handmade import handmade


def keys_of(lines):
    return np.array([ord(line) for line in lines], np.uint64)


class Months:
    """Runs months in turn, on stated persons alone."""

    def __init__(self):
        self.register, self.month = None, date(2025, 12, 1)

    def run(self, lines, persons=None, recycled="", barred="", dates=None, infer=False):
        """`persons` maps a key to its lines. Returns each line's `person_id`."""
        self.lines, self.month = sorted(lines), add_months(self.month, 1)
        stated = {line: key for key, own in (persons or {}).items() for line in own}
        window = handmade(len(lines))
        days = np.array([(dates or {}).get(line, 100) for line in self.lines], np.int32)
        window = replace(
            window,
            lines=replace(window.lines, key=keys_of(self.lines), activated_on=days),
            day_zero=self.month - timedelta(1),
            month_starts=(1,),
            last_day=28,
        )
        known = Known(
            register=self.register and self.register.without(keys_of(barred)),
            stated=np.array([stated.get(line, 0) for line in self.lines], np.uint64),
            recycled=np.array([line in recycled for line in self.lines], bool),
        )
        self.people = find_people(window, known, infer)
        self.register = self.people.remembered()
        return dict(zip(self.lines, self.people.ids().to_pylist(), strict=True))
