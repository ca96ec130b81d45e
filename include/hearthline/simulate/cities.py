"""What can differ between one planted city and another."""

from dataclasses import dataclass, replace

from hearthline.errors import Refusal

MOST_HOMES = 10_000_000
MOST_FILES = 200
MOST_RECORDS_A_DAY = 30_000_000  # a day's records are held in memory


@dataclass(frozen=True)
class City:
    """The defaults are the town. Vary a preset with `dataclasses.replace`."""

    homes: int = 5_000  # with a subscriber in the first month; they average two lines
    seed: int = 0
    homes_per_antenna: float = 40
    housemates: float = 1.25  # people in a home besides the first, on any network
    prepaid: float = 0.1  # the share of homes whose lines have no account
    calls: float = 36  # call records a month for each line
    call_multiplier: float = 1
    sightings: float = 36  # rows of `locations` a month for each line
    reversed_habits: bool = False  # families call as friends do elsewhere, and friends as families
    giant_account: int = 0  # lines on one extra company account
    crowded_antenna: int = 0  # lines that live under one antenna
    mass_texter: bool = False  # one line texts every other, once a month
    files: int = 1  # how many files `cdr` and `locations` are each split into

    def __post_init__(self) -> None:
        for name, least, most in [
            ("homes", 1, MOST_HOMES),
            ("seed", 0, 2**32),
            ("files", 1, MOST_FILES),
            ("call_multiplier", 0.01, 1000),
        ]:
            if not least <= getattr(self, name) <= most:
                raise Refusal(f"A city's {name} must be from {least:,} to {most:,}.")
        if (needed := max(self.giant_account, self.crowded_antenna)) > self.homes:
            raise Refusal(f"Too few homes for this stress. Ask for {needed:,} or more.")
        a_day = 2 * self.homes * (self.calls * self.call_multiplier + self.sightings) / 30
        if a_day > MOST_RECORDS_A_DAY:
            raise Refusal(
                f"This city would make {a_day:,.0f} records a day, and the most is "
                f"{MOST_RECORDS_A_DAY:,}. Ask for fewer homes or calls."
            )

    def stressed(self) -> "City":
        """The same city with the three things that blow up a careless pairing of lines."""
        return replace(self, giant_account=15_000, crowded_antenna=20_000, mass_texter=True)


CITIES = {
    "low-rise": City(homes_per_antenna=8),
    "town": City(),
    "towers": City(homes_per_antenna=300),
    "prepaid": City(prepaid=0.8, housemates=2.0),
    "few-calls": City(calls=12),
    "calls-only": City(sightings=0),
    "reversed": City(reversed_habits=True),
    "national": City(homes=1_000_000, homes_per_antenna=100, calls=4.5, sightings=6),
}
