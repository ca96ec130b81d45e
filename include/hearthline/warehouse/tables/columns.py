"""The schema's metadata, and the kinds of column that can point to a person."""

from enum import Enum

from sqlalchemy import BigInteger, Column, Integer, MetaData, Text

metadata = MetaData(schema="hearthline")


class DayMask(BigInteger):
    """32 bits, one for each day. Postgres has no unsigned type, so it keeps them in a `bigint`."""


class Holds(Enum):
    """What personal data a column holds. Erasure and export find their rows by this tag."""

    KEY = "a line's 64-bit key, stored signed; the row is about that line"
    LINE = "a line's text; the row is about that line"
    MENTION = "a line's text, in a row that is about another line; erasure clears it"
    NAME = "the operator's name for an account or a home, which may be some line's text"
    HOUSEHOLD_ID = "a household ID, which is a digest of the line that founded the household"
    PERSON_ID = "a person ID, which is a digest of the person's first line"
    PERSON = "the digits of a person ID, as a signed 64-bit number"


def line_key(name: str = "key", primary_key: bool = False) -> Column:
    return Column(name, BigInteger, primary_key=primary_key, info={"holds": Holds.KEY})


def line_text(name: str = "line") -> Column:
    return Column(name, Text, info={"holds": Holds.LINE})


def line_mention(name: str) -> Column:
    return Column(name, Text, info={"holds": Holds.MENTION})


def derived_name(name: str) -> Column:
    return Column(name, Text, info={"holds": Holds.NAME})


def household_id(name: str = "household_id") -> Column:
    return Column(name, Text, info={"holds": Holds.HOUSEHOLD_ID})


def person_id() -> Column:
    return Column("person_id", Text, info={"holds": Holds.PERSON_ID})


def person_digits(name: str) -> Column:
    return Column(name, BigInteger, info={"holds": Holds.PERSON})


def counts(*names: str) -> list[Column]:
    return [Column(name, Integer) for name in names]
