"""The schema's metadata, and the kinds of column that can point to a person."""

from enum import Enum

from sqlalchemy import BigInteger, Column, Integer, MetaData, Text

metadata = MetaData(schema="hearthline")


class Holds(Enum):
    KEY = "a line's 64-bit key, stored signed; the row is about that line"
    LINE = "a line's text; the row is about that line"
    MENTION = "a line's text, in a row that is about another line; erasure clears it"
    NAME = "a name that may be a line's text or derived from it, such as a household ID"


def line_key(name: str = "key") -> Column:
    return Column(name, BigInteger, info={"holds": Holds.KEY})


def line_text(name: str = "line") -> Column:
    return Column(name, Text, info={"holds": Holds.LINE})


def line_mention(name: str) -> Column:
    return Column(name, Text, info={"holds": Holds.MENTION})


def derived_name(name: str) -> Column:
    return Column(name, Text, info={"holds": Holds.NAME})


def counts(*names: str) -> list[Column]:
    return [Column(name, Integer) for name in names]
