"""The layouts in force, and the fields that each feed has."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from hearthline.errors import Refusal
from hearthline.feeds.selecting import parse_sql
from hearthline.settings.feeds import FeedOptions, Layout, ReadingSettings

# Each feed's required and optional fields, which a column of the same name fills by default.
_FIELDS = {
    "cdr": (
        ["caller", "callee", "started_at"],
        ["kind", "duration_s", "antenna", "callee_antenna", "latitude", "longitude"],
    ),
    "subscribers": (["line"], ["account", "activated_on", "address", "line_type", "person"]),
    "bank": (["line", "income"], ["income_month", "age", "client"]),
    "locations": (["line", "observed_at", "antenna"], ["latitude", "longitude"]),
    "antennas": (["antenna", "latitude", "longitude"], ["site", "area"]),
    "known_households": (["line", "household"], []),
    "opt_out": (["line"], ["lifted"]),
    "corrections": (["line_a", "line_b", "relation"], []),
}
# Only a layout gives these, for records of one leg: whose it is, who else took part, which way.
_LEG_FIELDS = ["line", "other", "direction"]


class Fields(NamedTuple):
    """The fields that a file must have, those that it may have, and those passed through."""

    required: list[str]
    optional: list[str]
    passed: list[str]


@cache
def built_in() -> dict[str, Layout]:
    text = files("hearthline.feeds").joinpath("layouts.toml").read_text(encoding="utf-8")
    return ReadingSettings.model_validate(tomllib.loads(text)).layouts


def layouts_in_force(settings: ReadingSettings) -> dict[str, Layout]:
    """The user's own layouts and then the built-in ones, each with its feed's options filled in."""
    own = [name for name in settings.layouts if name not in built_in()]
    return {name: layout_in_force(name, settings) for name in [*own, *built_in()]}


def layout_in_force(name: str, settings: ReadingSettings) -> Layout:
    base, given = built_in().get(name, Layout()), settings.layouts.get(name, Layout())
    feed = given.feed or base.feed
    if not feed or not (given.files or base.files):
        raise Refusal(f"The layout {name} needs `feed` and `files`. Add them in hearthline.toml.")
    merged = {"identifiers": settings.identifiers, "phone_region": settings.phone_region}
    for layer in (base, settings.feeds.get(feed, FeedOptions()), given):
        merged |= layer.model_dump(exclude_defaults=True, include={*Layout.model_fields})
    tables = {"columns": base.columns | given.columns, "values": base.values | given.values}
    layout = Layout.model_validate(merged | tables)

    fields = fields_of(layout, settings)
    known = [*fields.required, *fields.optional, *(_LEG_FIELDS if feed == "cdr" else [])]
    for field in [
        *layout.columns,
        *layout.constants,
        *layout.values,
        *layout.optional,
        *layout.sql,
    ]:
        if field not in known:
            raise Refusal(
                f"The layout {name} names {field!r}, which it has no use for. "
                f"The fields of {feed} are {', '.join(dict.fromkeys(known))}."
            )
    for field, expression in layout.sql.items():
        try:
            parse_sql(expression)
        except ValueError as error:
            raise Refusal(f"In the layout {name}, sql.{field} {error}. Mend it.") from None
    if layout.owner.groups != 1 if layout.owner else layout.owners_are_subscribers:
        raise Refusal(f"The layout {name} needs an `owner` pattern with one group, the line.")
    return layout


def fields_of(layout: Layout, settings: ReadingSettings) -> Fields:
    required, optional = _FIELDS[str(layout.feed)]
    passed = settings.pass_through if layout.feed == "subscribers" else []
    if layout.feed == "cdr" and (
        layout.owner or {"line", "other"} & {*layout.columns, *layout.sql}
    ):
        required = [*_LEG_FIELDS, "started_at"]
    return Fields(required, [*optional, *passed], passed)
