"""Store and read a delivery's `Profile`, the statistics that the checks compare between months."""

import sqlalchemy as sa

from hearthline.findings import EVENT_FEEDS, Profile, Share
from hearthline.months import add_months
from hearthline.warehouse import deliveries, figures, tables
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.deliveries import Delivery

# The fields that are stored. The next month is compared with them, and they could not be measured
# again once retention has dropped the records.
_NUMBERS = ("subscribers", "machines", "active_antennas", "income_correlation")
_SHARES = ("own_pairs", "located_strangers", "hub_traffic", "without_calls")
_SHARES_BY_NAME = ("filled", "passed_through", "matched")


def save(pg: Postgres, build: int, profile: Profile) -> None:
    shares = {(name, ""): getattr(profile, name) for name in _SHARES}
    for name in _SHARES_BY_NAME:
        shares |= {(name, subject): share for subject, share in getattr(profile, name).items()}
    values = [(name, "", getattr(profile, name), None) for name in _NUMBERS]
    values += [(*key, share.part, share.whole) for key, share in shares.items()]
    rows = [dict(zip(("name", "subject", "value", "out_of"), row, strict=True)) for row in values]
    figures.save(pg, tables.figures.profiles, build, rows)


def read(pg: Postgres, build: Build) -> Profile:
    """Read a build's profile. A figure that an earlier version did not store keeps its default."""
    profile = from_summaries(pg, deliveries.get(pg, build.delivery_id))
    for row in figures.read(pg, tables.figures.profiles, build.id):
        name, value = row["name"], row["value"]
        if name in _NUMBERS:
            setattr(profile, name, value if name == "income_correlation" else round(value))
        elif name in _SHARES:
            setattr(profile, name, Share(part=value, whole=row["out_of"]))
        elif name in _SHARES_BY_NAME:
            getattr(profile, name)[row["subject"]] = Share(part=value, whole=row["out_of"])
    return profile


def from_summaries(pg: Postgres, delivery: Delivery) -> Profile:
    """The part that comes from `files` and `hourly_events`, which retention keeps."""
    days = (add_months(delivery.month, 1) - delivery.month).days
    profile = Profile(
        month=delivery.month,
        files=sorted(deliveries.files(pg, delivery.id), key=lambda file: (file.feed, file.name)),
        key_check=delivery.key_check,
        daily={feed: [0] * days for feed in EVENT_FEEDS},
        outside=dict.fromkeys(EVENT_FEEDS, 0),
        hourly=[[0] * 24 for _ in range(days)],
    )
    c = tables.records.hourly_events.rows(delivery.owner).c
    counts = (c.events, c.self_calls, c.missed, c.service)
    hours = (c.feed, c.day, c.hour)
    summed = sa.select(*hours, *(sa.func.sum(count).cast(sa.BigInteger) for count in counts))
    for feed, day, hour, events, self_calls, missed, service in pg.execute(summed.group_by(*hours)):
        if day.replace(day=1) != delivery.month:
            profile.outside[feed] += events
            continue
        profile.daily[feed][day.day - 1] += events
        if feed == "cdr":
            profile.hourly[day.day - 1][hour] += events
            profile.self_calls += self_calls or 0
            profile.missed_calls += missed or 0
            profile.service_calls += service or 0
    return profile
