"""The layouts in force, and whether one fits a file's first rows."""

import re
import tomllib
import unicodedata
from collections import Counter
from functools import cache
from importlib.resources import files

from hearthline.errors import Refusal
from hearthline.feeds.blocks import Head, Row, Shape
from hearthline.feeds.dates import parse_date
from hearthline.settings.feeds import FeedOptions, Layout, ReadingSettings

# Each feed's required and optional fields, which a column of the same name fills by default.
_FIELDS = {
    "cdr": (
        ["caller", "callee", "started_at"],
        ["kind", "duration_s", "antenna", "callee_antenna", "latitude", "longitude"],
    ),
    "subscribers": (["line"], ["account", "activated_on", "address", "line_type"]),
    "bank": (["line", "income"], ["income_month", "age", "client"]),
    "locations": (["line", "observed_at", "antenna"], ["latitude", "longitude"]),
    "antennas": (["antenna", "latitude", "longitude"], []),
    "known_households": (["line", "household"], []),
    "opt_out": (["line"], ["lifted"]),
    "corrections": (["line_a", "line_b", "relation"], []),
}
# Only a layout gives these, for records of one leg: whose it is, who else took part, which way.
_LEG_FIELDS = ["line", "other", "direction"]


class Misfit(Exception):
    """Why a layout does not fit a file. The nearer the miss, the higher its `found`."""

    def __init__(self, problem: str, found: int = 0) -> None:
        super().__init__(problem)
        self.found = found


@cache
def built_in() -> dict[str, Layout]:
    text = files("hearthline.feeds").joinpath("layouts.toml").read_text(encoding="utf-8")
    return ReadingSettings.model_validate(tomllib.loads(text)).layouts


def layouts_in_force(settings: ReadingSettings) -> dict[str, Layout]:
    """The user's own layouts and then the built-in ones, each with its feed's options filled in."""
    own = [name for name in settings.layouts if name not in built_in()]
    return {name: _resolve(name, settings) for name in [*own, *built_in()]}


def _resolve(name: str, settings: ReadingSettings) -> Layout:
    base, given = built_in().get(name, Layout()), settings.layouts.get(name, Layout())
    feed = given.feed or base.feed
    if not feed or not (given.files or base.files):
        raise Refusal(f"The layout {name} needs `feed` and `files`. Add them in hearthline.toml.")
    merged = {"identifiers": settings.identifiers, "phone_region": settings.phone_region}
    for layer in (base, settings.feeds.get(feed, FeedOptions()), given):
        merged |= layer.model_dump(exclude_defaults=True)
    tables = {"columns": base.columns | given.columns, "values": base.values | given.values}
    layout = Layout.model_validate(merged | tables)

    required, optional = wanted(layout, settings)
    known = [*required, *optional, *(_LEG_FIELDS if feed == "cdr" else [])]
    for field in [*layout.columns, *layout.constants, *layout.values, *layout.optional]:
        if field not in known:
            raise Refusal(
                f"The layout {name} names {field!r}, which it has no use for. "
                f"The fields of {feed} are {', '.join(dict.fromkeys(known))}."
            )
    if layout.owner.groups != 1 if layout.owner else layout.owners_are_subscribers:
        raise Refusal(f"The layout {name} needs an `owner` pattern with one group, the line.")
    return layout


def wanted(layout: Layout, settings: ReadingSettings) -> tuple[list[str], list[str]]:
    """The fields that a layout's files must have, and those that they may have."""
    required, optional = _FIELDS[str(layout.feed)]
    if layout.feed == "subscribers":
        optional = [*optional, *settings.pass_through]
    if layout.feed == "cdr" and (layout.owner or {"line", "other"} & set(layout.columns)):
        required = [*_LEG_FIELDS, "started_at"]
    return required, optional


def fit(heads: list[Head], layout: Layout, required: list[str], optional: list[str]) -> Shape:
    """Find the header below any titles, and each field's column. Raises `Misfit`."""
    shapes, misfits = [], [Misfit("has no rows", -1)]
    for head in heads:
        for at in range(1 if layout.header else len(head.rows)):
            try:
                shapes.append(_fit_row(head, at, layout, required, optional))
                break
            except Misfit as misfit:
                misfits.append(misfit)
    if not shapes:
        raise max(misfits, key=lambda misfit: misfit.found)
    if len(shapes) > 1 and shapes[0].sheet:
        raise Misfit("has several sheets with the same columns; choose one with `sheet`", 100)
    return max(shapes, key=lambda shape: (len(shape.fields), -shape.lines_above, len(shape.header)))


def _fit_row(
    head: Head, at: int, layout: Layout, required: list[str], optional: list[str]
) -> Shape:
    line, names = _given_header(head, layout.header) if layout.header else head.rows[at]
    given = {*layout.constants, *(["line"] if layout.owner else [])}
    mapped = {plain(name) for columns in layout.columns.values() for name in columns}
    sources = {field: [field] for field in [*required, *optional] if plain(field) not in mapped}
    columns = _Columns(names, exact={plain(n) for n in sources} | mapped)
    fields = {
        field: [columns.find(name) for name in source]
        for field, source in (sources | layout.columns).items()
        if field not in given and all(map(columns.has, source))
    }
    months: list[int | str] = []
    if layout.feed == "bank" and "income" not in fields:
        side_by_side = _monthly_incomes(names)
        months = list(side_by_side.values())
        fields |= {"income": list(side_by_side)} if months else {}
    elif layout.feed == "bank" and len(fields["income"]) > 1:
        months = list(reversed(range(len(fields["income"]))))
    if layout.feed == "locations" and {"latitude", "longitude"} <= set(fields):
        given.add("antenna")

    filters = [*layout.keep, *layout.skip]
    needed = dict.fromkeys([*required, *(f for f in layout.columns if f not in layout.optional)])
    missing = [
        name
        for field in needed
        if field not in fields and field not in given
        for name in layout.columns.get(field, [field])
    ] + [name for name in filters if not columns.has(name)]
    if missing:
        raise Misfit(_describe_missing(missing, names if fields else []), len(fields))
    return Shape(
        delimiter=head.delimiter,
        sheet=head.sheet,
        lines_above=line,
        header=names if layout.header else _as_wide_as_rows(names, head.rows[at + 1 :]),
        fields=fields,
        filters={name: columns.find(name) for name in filters},
        income_months=months,
    )


def plain(text: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


class _Columns:
    """A header's columns by name. `Income (USD)` answers to `income` if no other column does."""

    def __init__(self, names: list[str], exact: set[str]) -> None:
        self._named: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._named.setdefault(plain(name), []).append(at)
        taken = set(self._named)
        for at, name in enumerate(names):
            bare = plain(re.sub(r"[(\[（].*[)\]）]\s*$", "", name))
            if bare not in taken and plain(name) not in exact and not re.search(r"\d", name):
                self._named.setdefault(bare, []).append(at)

    def has(self, name: str) -> bool:
        return plain(name) in self._named

    def find(self, name: str) -> int:
        first, *others = self._named[plain(name)]
        if others:
            raise Misfit(f"has several columns named {name}; keep one", 100)
        return first


def _given_header(head: Head, names: list[str]) -> Row:
    """For a file without a header: the line above its first row, and the layout's names."""
    width = len(names)
    if head.rows and head.rows[0][0] == 0:
        raise Misfit("is Parquet, which names its own columns; drop `header` from the layout")
    widths = Counter(len(cells) for _, cells in head.rows)
    usual = widths.most_common(1)[0][0] if widths else 0
    rows = [cells for _, cells in head.rows if len(cells) == usual]
    if usual < width or any(cell.strip() for cells in rows for cell in cells[width:]):
        raise Misfit(f"has {usual} columns where the layout's header names {width}", usual > 1)
    return 0, names + [""] * (usual - width)


def _as_wide_as_rows(names: list[str], rows: list[Row]) -> list[str]:
    """Allow for a closing delimiter on the header alone, or on the rows alone."""
    widths = Counter(len(cells) for _, cells in rows)
    usual = widths.most_common(1)[0][0] if rows else len(names)
    beyond = [cell for _, cells in rows if len(cells) == usual for cell in cells[len(names) :]]
    if "".join([*names[usual:], *beyond]).strip():
        return names
    return (names + [""] * usual)[:usual]


def _monthly_incomes(names: list[str]) -> dict[int, int | str]:
    """Incomes side by side, under their months' names or numbered as `income_1` or `s0`."""
    dated, numbered = {}, {}
    for at, name in enumerate(names):
        label = re.sub(r"^\s*income[\W_]*|[\W_]*income\s*$|\)$| 00:00:00$", "", name.lower())
        if found := re.fullmatch(r"(?:income(?:month|m)?|month|m|s)(\d\d?)", plain(name)):
            numbered[at] = int(found[1])
        elif (day := parse_date(label, day_first=True)) and len(label) > 5:
            dated[at] = day.replace(day=1).isoformat()
    if len(set(dated.values())) == len(dated) > 0:
        return dict(dated)
    numbers = sorted(numbered.values())
    if len(numbers) > 1 and numbers == list(range(len(numbers))):
        return dict(numbered)
    if len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1)):
        return {at: len(numbers) - number for at, number in numbered.items()}
    return {}


def _describe_missing(missing: list[str], names: list[str]) -> str:
    problem = f"has no column {', '.join(missing)}"
    if not names:
        return f"{problem} (it is read as UTF-8 unless `encoding` is set)"
    # A row that only looks like a header may hold a number or an amount.
    shown = [name.strip()[:40] for name in names[:30] if not re.search(r"\d\d", name)]
    return f"{problem} (it has {', '.join(shown)})"
