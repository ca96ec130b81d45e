"""What a build publishes. The views of `analytics` show these, and describe their columns."""

from sqlalchemy import Boolean, Column, Date, Double, Integer, SmallInteger, Text

from hearthline.warehouse.tables.columns import (
    counts,
    derived_name,
    household_id,
    line_mention,
    line_text,
    person_id,
)
from hearthline.warehouse.tables.partitioned import Partitioned

# It also has the passed-through columns, under their own names.
household_members = Partitioned(
    "household_members",
    "build_id",
    line_text(),
    household_id(),
    Column("is_head", Boolean),
    Column("confidence", Double),
    derived_name("account"),
    Column("activated_on", Date),
    person_id(),
)
households = Partitioned(
    "households",
    "build_id",
    household_id(),
    Column("head_line", Text),  # erasure chooses a new head
    *counts("size", "accounts"),
    Column("home_antenna", Text),
    Column("community", Integer),
    Column("first_month", Date),
    household_id("lineage_id"),
    Column("people", Integer),
    Column("people_elsewhere", Double),
    Column("home_site", Text),
    Column("payers", Integer),
)
household_ties = Partitioned(
    "household_ties",
    "build_id",
    household_id(),
    line_text("line_a"),
    line_text("line_b"),
    Column("weight", Double),
    *counts("calls", "nights"),
    Column("shared_account", Boolean),
)
household_events = Partitioned(
    "household_events",
    "build_id",
    household_id(),
    Column("event", Text),
    line_text(),
    household_id("other_household_id"),
    Column("reason", Text),
    line_mention("previous_line"),
)
id_changes = Partitioned(
    "id_changes",
    "build_id",
    Column("revision", Integer),
    line_text(),
    household_id("old_household_id"),
    household_id("new_household_id"),
)
line_income = Partitioned(
    "line_income",
    "build_id",
    line_text(),
    Column("category", Text),
    Column("band", SmallInteger),
    Column("p_high", Double),
    Column("p_lower", Double),
    Column("source", Text),
    Column("likely_high", Boolean),
)
household_income = Partitioned(
    "household_income",
    "build_id",
    household_id(),
    Column("high_lines", Integer),
    Column("category", Text),
    Column("band", SmallInteger),
    Column("p_high", Double),
    Column("source", Text),
)
ALL = (
    household_members, households, household_ties, household_events, id_changes, line_income,
    household_income,
)  # fmt: skip
