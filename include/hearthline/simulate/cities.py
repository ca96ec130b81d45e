"""`City`, the options of a simulated city. docs/simulator.md explains each option."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hearthline.errors import Refusal

# Chosen limits on the size of a simulation.
MOST_HOMES = 10_000_000
MOST_FILES = 200
MOST_RECORDS_A_DAY = 30_000_000  # a day's records are held in memory
MOST_CELLS = 20_000_000  # so are the cells' names and positions
LAST_DAY = 3_660  # of the longest simulation
THIRD_MONTH = 59  # days from 1 January to 1 March


def _within(least: float, most: float, default: float | None) -> Any:
    return field(default=default, metadata={"range": (least, most)})


def _share(default: float = 0) -> Any:
    return _within(0, 1, default)


@dataclass(frozen=True)
class City:
    """The defaults are the tidy city. Vary a preset with `dataclasses.replace`.

    An option that ends in `_day` counts days from the start of the simulation, which is day 0.
    """

    homes: int = _within(1, MOST_HOMES, 5_000)  # with a subscriber in the first month
    seed: int = _within(0, 2**32, 0)
    homes_per_antenna: float = _within(1, MOST_HOMES, 40)  # to a site, however many cells it has
    housemates: float = _within(0, 8, 1.25)  # people in a home besides the first, on any network
    prepaid: float = _share(0.1)  # homes whose lines have no account
    market_share: float | None = _within(0.1, 1, None)  # of people; None is about 0.8

    # Use
    calls: float = _within(0, 10_000, 36)  # call records a month for each subscriber
    call_multiplier: float = _within(0.01, 1000, 1)
    sightings: float = _within(0, 10_000, 36)  # rows of `locations` a month for each line
    reversed_habits: bool = False  # families call as friends do elsewhere, and friends as families
    use_spread: float = _within(0, 3, 0)  # sigma of a log-normal factor on each person's use
    sparse_lines: float = _share()  # people who leave under a quarter of their records
    off_at_night: float = _share()  # people whose phones are off from 23:00 to 07:00

    # Sites and cells
    sectors: int = _within(1, 6, 1)
    bands: int = _within(1, 8, 1)
    uneven_sites: bool = False  # `bands` is the median, and sites have more or fewer
    cell_agreement: float = _share()  # how far handsets in one place favour the same cells
    band_loyalty: float = _share()  # handsets that keep to one band, and wander over sectors
    radio: bool = False  # the strongest signal serves, rather than the grid square's site
    renamed_cells: float = _share()
    renamed_day: int = _within(0, LAST_DAY, THIRD_MONTH)
    renamed_by_site: bool = False  # a site's cells are renamed together
    load_balancing: float = _share()  # nights on which a site turns half its handsets away
    outages: float = _share()  # sites that are off the air for 2 to 10 days of a month
    new_sites: float = _share()  # sites that first go on the air on `new_sites_day`
    new_sites_day: int = _within(0, LAST_DAY, 45)
    umbrella_events: float = _within(0, 0.5, 0)  # events on a tall cell that covers 16 sites
    femtocells: float = _share()  # homes with an indoor cell of their own

    # What the extracts say
    antennas_feed: bool = True
    position_error_m: float = _within(0, 1000, 0)  # how far a cell is listed from its site
    stated_sites: bool = False
    stated_areas: bool = False
    stated_persons: float = _share()  # lines with a `person`
    placeholder_persons: float = _share()  # lines whose `person` is one meaningless key
    placeholder_events: float = _share()  # events whose cell is `0-0`
    placeholder_lines: float = _share()  # lines whose cell is always `0-0`
    month_end_subscribers: bool = False  # leave out lines that closed during the month
    late_rows: float = _within(0, 0.25, 0)  # events that come with the next month's delivery
    late_repeats: float = _share(0.3)  # late rows that also came on time
    files: int = _within(1, MOST_FILES, 1)  # how many files `cdr` and `locations` are split into

    # People and their lines
    second_sims: float = _share()  # people with a second, prepaid SIM
    second_sim_same_handset: float = _share(0.6)
    second_sim_split_contacts: float = _share(0.5)  # each contact knows only one of the numbers
    data_devices: float = _share()  # people with a tablet or router, which never calls
    changed_numbers: float = _share()  # subscribers who take a new number, each month
    change_overlaps: float = _share(0.4)  # changes after which the old number works for a while
    change_keeps_account: float = _share(0.5)
    change_loses_contacts: float = _share(0.25)  # ties outside the family that end with a change
    change_unknown_to_bank: float = _share(0.5)  # changes after which the bank has the old number
    recycled_numbers: float = _share(0.1)  # joiners' new numbers that a leaver has just given up
    mid_month: float = _share()  # moves, joins, leaves and changes that fall after the 1st

    # Holidays
    holiday_homes: float = _share()
    holiday_length: int = _within(1, 365, 18)  # in days
    holiday_day: int = _within(0, LAST_DAY, THIRD_MONTH)  # homes leave in the 12 days from this
    holiday_stay_behind: float = _share(0.2)  # members who do not go
    holiday_abroad: float = _share()  # holidays spent roaming, which leaves no antenna

    # Stress
    giant_account: int = _within(0, MOST_HOMES, 0)  # lines on one extra company account
    crowded_antenna: int = _within(0, MOST_HOMES, 0)  # lines that live under one site
    mass_texter: bool = False  # one line texts every other, once a month

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.metadata and value is not None:
                least, most = option.metadata["range"]
                if not least <= value <= most:
                    raise Refusal(f"A city's {option.name} must be from {least:,} to {most:,}.")
        if (needed := max(self.giant_account, self.crowded_antenna)) > self.homes:
            raise Refusal(f"Too few homes for this stress. Ask for {needed:,} or more.")
        if self.homes > MOST_HOMES * (self.market_share or 1):
            raise Refusal(
                f"At this market share the city would have over {MOST_HOMES:,} homes on all "
                "networks. Ask for fewer homes."
            )
        a_day = 2 * self.homes * (self.calls * self.call_multiplier + self.sightings) / 30
        if a_day > MOST_RECORDS_A_DAY:
            raise Refusal(
                f"This city would make {a_day:,.0f} records a day, and the most is "
                f"{MOST_RECORDS_A_DAY:,}. Ask for fewer homes or calls."
            )
        if self.homes / self.homes_per_antenna * self.sectors * self.bands > MOST_CELLS:
            raise Refusal(
                f"This city would have more than {MOST_CELLS:,} cells. Raise homes_per_antenna."
            )

    def stressed(self) -> "City":
        """The same city with a huge account, a crowded antenna and a line that texts everyone.

        Each would make a method that compares all pairs in a group take quadratic time.
        """
        return replace(self, giant_account=15_000, crowded_antenna=20_000, mass_texter=True)


def parse_options(assignments: Iterable[str]) -> dict[str, Any]:
    """Turn texts such as `second_sims=0.2` into arguments for `dataclasses.replace`."""
    types: dict[str, Any] = {option.name: option.type for option in fields(City)}
    options = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise Refusal(f"Write {assignment!r} as NAME=VALUE, such as second_sims=0.2.")
        name = name.replace("-", "_")
        if name not in types:
            close = get_close_matches(name, types)
            advice = f"Did you mean {' or '.join(close)}?" if close else "See docs/simulator.md."
            raise Refusal(f"A city has no option called {name!r}. {advice}")
        try:
            options[name] = TypeAdapter(types[name]).validate_python(text)
        except ValidationError as error:
            raise Refusal(f"{name} cannot be {text!r}. {error.errors()[0]['msg']}.") from error
    return options
