"""A build's working tables: who is in its month, the window's graph, and what is found in it."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Integer,
    SmallInteger,
    Text,
)

from hearthline.warehouse.tables.columns import counts, line_key, person_digits
from hearthline.warehouse.tables.partitioned import Partitioned
from hearthline.warehouse.tables.records import PAIR_COUNTS

# Written by `validate`.

# The lines whose records don't count: opted out or erased when the build began, or machines.
left_out = Partitioned("left_out", "build_id", line_key(), Column("machine", Boolean))
# Every number that has ever subscribed. Its records before `held_since` were someone else's.
numbers = Partitioned(
    "numbers",
    "build_id",
    line_key(),
    Column("activated_on", Date),
    Column("held_since", Date),
    Column("last_month", Date),
    Column("recycled", Boolean),  # it changed hands this month
)

# Written by `build_graph`.

# The month's subscribers, and those who left during the window. Equal codes mean equal values.
lines = Partitioned(
    "lines",
    "build_id",
    line_key(),
    Column("person", BigInteger),
    Column("position", Integer),  # subscribers first, and each kind in the byte order of its lines
    *counts("account_code", "address_code"),
    Column("activated_on", Date),
    Column("months_gone", SmallInteger),  # 0 for a subscriber
)
# The window's sum of `monthly_pairs`. `recent` is the calls and texts of its last month.
edges = Partitioned(
    "edges",
    "build_id",
    line_key("key_a"),
    line_key("key_b"),
    *counts(*PAIR_COUNTS, "recent"),
    shard_by=(),
    pieces=2,
)

# Written by `detect_households`.

# The register of persons (`people.register`), less the lines that are plainly their own person.
persons = Partitioned(
    "persons",
    "build_id",
    line_key(),
    person_digits("person"),  # the digits of its `person_id`
    person_digits("chain"),  # the same for the numbers that were inferred to follow each other
    Column("stated", BigInteger),  # the digest of the feed's `person`
    Column("first_month", Date),  # NULL if this holder was listed long before
    Column("last_month", Date),
    Column("activated_on", Date),
    Column("reissued", Boolean),  # the line has since passed to someone else
)
antenna_sites = Partitioned(
    "antenna_sites",
    "build_id",
    *(Column(name, Text) for name in ("antenna", "site", "area")),
    Column("latitude", Double),
    Column("longitude", Double),
)
# The columns from `home_antenna` on describe the line's household.
groups = Partitioned(
    "groups",
    "build_id",
    line_key(),
    *counts("household", "community"),
    Column("confidence", REAL),
    Column("home_antenna", Text),
    Column("home_site", Text),
    Column("moved", Boolean),
    Column("people_elsewhere", REAL),
)
# What the income model needs to know of each line's places.
line_places = Partitioned(
    "line_places",
    "build_id",
    line_key(),
    Column("latitude", Double),
    Column("longitude", Double),
    *counts("home_site", "day_site", "sites_visited"),
)
# The ties inside households.
ties = Partitioned(
    "ties",
    "build_id",
    line_key("key_a"),
    line_key("key_b"),
    Column("weight", REAL),
    *counts("calls", "nights"),
    Column("shared_account", Boolean),
)
# The pairs that `explain` can describe, with what each kind of evidence adds to their log-odds.
links = Partitioned(
    "links",
    "build_id",
    line_key("key_a"),
    line_key("key_b"),
    *(
        Column(name, REAL)
        for name in (
            "probability", "weight", "calls", "habits", "contacts", "account", "address",
            "daytime", "places", "trips", "coverage", "last_month", "survey",
        )
    ),
)  # fmt: skip

# Each held-out line of a survey, with its number of housemates: see `households.scoring`.
survey_pairs = Partitioned(
    "survey_pairs",
    "build_id",
    line_key(),
    *counts("true_pairs", "claimed", "correct", "account_claimed", "account_correct"),
)

# Written by `carry_ids`: how many household IDs each line has ever founded, if any.
founders = Partitioned("founders", "build_id", line_key(), Column("founded", Integer))

# Written by `infer_income`, for `hearthline explain`.
income_evidence = Partitioned(
    "income_evidence",
    "build_id",
    line_key(),
    *(
        Column(name, REAL)
        for name in (
            "contacts", "client_contacts", "housemates", "contacts_lean", "places_lean", "own_lean"
        )
    ),
    Column("over_inferred_link", Boolean),  # the income is the bank's, for another of its lines
)  # fmt: skip

# Kept for the newest published month alone, since they can be made again from the summaries.
WINDOW_GRAPH = (lines, edges)
