"""The settings for finding and reading extracts. docs/feeds.md describes each one."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)

from hearthline.settings.section import Section

Identifiers = Literal["hashed", "opaque", "phone"]
ColumnType = Literal["text", "number", "boolean"]
Feed = Literal[
    "cdr",
    "subscribers",
    "bank",
    "locations",
    "antennas",
    "known_households",
    "opt_out",
    "corrections",
]

# Names that a passed-through column cannot have: the columns of analytics.household_members and of
# the subscribers' rows, and names that are kept out of those tables.
_TAKEN = {
    *("month", "line", "household_id", "is_head", "confidence", "account", "activated_on"),
    "person_id",
    *("key", "address", "machine", "line_type", "build", "build_id", "income", "age"),
    *("file", "delivered", "at", "rows", "caller", "callee", "lo", "hi", "key_a", "key_b"),
}


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("no such time zone; use a name like America/Mexico_City") from None
    return name


def _region(code: str) -> str:
    from phonenumbers import SUPPORTED_REGIONS

    if code.upper() not in SUPPORTED_REGIONS:
        raise ValueError("no such region; use a two-letter country code like MX")
    return code.upper()


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError("no such encoding; use a name like cp1252 or utf-16") from None
    return name


def _time_format(spelling: str) -> str:
    try:
        datetime.strptime(datetime(2026, 1, 2, tzinfo=UTC).strftime(spelling), spelling)
    except (ValueError, re.error):
        raise ValueError("not a strptime format, like %d%m%Y%H%M%S") from None
    return spelling


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Zone = Annotated[str, AfterValidator(_zone)]
Region = Annotated[str, AfterValidator(_region)]
Texts = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]


class FeedOptions(Section):
    """How a feed's files are written. An unset option is detected, or taken from the top level."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    identifiers: Identifiers | None = None
    phone_region: Region | None = None
    not_phone_numbers: list[str] = Field(default_factory=list)
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    delimiter: str | None = Field(None, pattern=r"^[\t\x01\x1f !#-~]$")
    widths: list[PositiveInt] | None = Field(None, min_length=1)
    ragged: bool | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    time_format: Annotated[str, AfterValidator(_time_format)] | None = None
    times_in: Zone | None = None
    month_only: bool | None = None


class FeedSettings(FeedOptions):
    """A `[feeds.NAME]` table: its files' options, and what holds for the feed as a whole."""

    rows: Literal["incomes", "deposits"] = "incomes"
    every: Literal["month", "quarter", "sometimes"] | None = None


class Layout(FeedOptions):
    """Which files hold a feed, and what their columns and values mean."""

    feed: Feed | None = None
    files: Texts | None = None
    header: Texts | None = None
    columns: dict[str, Texts] = Field(default_factory=dict)
    sql: dict[str, str] = Field(default_factory=dict)
    optional: list[str] = Field(default_factory=list)
    constants: dict[str, str] = Field(default_factory=dict)
    values: dict[str, dict[str, str]] = Field(default_factory=dict)
    keep: dict[str, Texts] = Field(default_factory=dict)
    skip: dict[str, Texts] = Field(default_factory=dict)
    owner: re.Pattern[str] | None = None
    owners_are_subscribers: bool = False


class ReadingSettings(Section):
    """The top-level settings that decide which rows a file gives. `Settings` extends them."""

    timezone: Zone | None = None
    identifiers: Identifiers = "hashed"
    hash_key: SecretStr | None = None
    phone_region: Region | None = None
    pass_through: list[str] = Field(default_factory=list)
    # From the table form of `pass_through`. A column that is not named here is text.
    pass_through_types: dict[str, ColumnType] = Field(default_factory=dict)
    ignore_files: list[str] = Field(default_factory=list)
    settle_seconds: float = Field(1, ge=0, le=600)
    feeds: dict[Feed, FeedSettings] = Field(default_factory=dict)
    layouts: dict[str, Layout] = Field(default_factory=dict)

    @property
    def hashes_numbers(self) -> bool:
        """Whether any feed sends phone numbers."""
        options = [*self.feeds.values(), *self.layouts.values()]
        return "phone" in [self.identifiers, *(each.identifiers for each in options)]

    @property
    def bank_sends_deposits(self) -> bool:
        """Whether a client's rows in a month are payments, to be added up."""
        return "bank" in self.feeds and self.feeds["bank"].rows == "deposits"

    @field_validator("feeds")
    @classmethod
    def _only_the_bank_has_rows(cls, feeds: dict[Feed, FeedSettings]) -> dict[Feed, FeedSettings]:
        if any(name != "bank" and feed.rows != "incomes" for name, feed in feeds.items()):
            raise ValueError("`rows` belongs under [feeds.bank]")
        return feeds

    @model_validator(mode="before")
    @classmethod
    def _names_with_types(cls, values: Any) -> Any:
        """`pass_through` is a list of names, or a table of each name's type."""
        types = values.get("pass_through") if isinstance(values, dict) else None
        if not isinstance(types, dict):
            return values
        if wrong := [name for name, kind in types.items() if kind not in get_args(ColumnType)]:
            raise ValueError(f'pass_through.{wrong[0]}: must be "text", "number" or "boolean"')
        typed = {name: kind for name, kind in types.items() if kind != "text"}
        return values | {"pass_through": list(types), "pass_through_types": typed}

    @field_validator("pass_through")
    @classmethod
    def _safe_columns(cls, names: list[str]) -> list[str]:
        for name in names:
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,62}", name):
                raise ValueError(f"write {name!r} in lower-case letters, digits and underscores")
            if name in _TAKEN or names.count(name) > 1:
                raise ValueError(f"the name {name!r} is taken; map the column to another name")
        return names

    @model_validator(mode="after")
    def _numbers_need_a_key(self) -> Self:
        if self.hashes_numbers and not self.hash_key:
            raise ValueError("hash_key (HEARTHLINE_HASH_KEY): identifiers = phone needs a key")
        return self
