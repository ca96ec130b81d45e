"""Find a file's header, test a layout against it, and locate each field's column."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from urllib.parse import unquote

from hearthline.feeds.blocks import Head, Row, Shape
from hearthline.feeds.layouts import Fields
from hearthline.feeds.selecting import parse_sql
from hearthline.feeds.times import parse_date
from hearthline.settings.feeds import Layout

CERTAIN = 100  # added to a mismatch's `found` when the file has all of the required fields
# What a second row of the header says of each column: `VARCHAR(50)`, or `(s)`.
TYPE_OR_UNIT = re.compile(
    r"(?i)(n?(var)?char2?|(big|small|tiny)?int(eger|\d*)|uniqueidentifier|number|numeric|decimal"
    r"|float\d*|double|real|string|text|bool(ean)?|date|time(stamp)?|datetime\d*) ?(\([\d, ]+\))?"
    r"|[(\[]\D+[)\]]|-|s|sec(ond)?s?|deg(rees)?|years"
)


class Mismatch(Exception):
    """Why a layout does not fit a file. `found` counts the fields that did fit."""

    def __init__(self, problem: str, found: int = 0) -> None:
        super().__init__(problem)
        self.found = found


def fit(heads: list[Head], layout: Layout, fields: Fields, path: str = "") -> Shape:
    """Find the header below any titles, and each field's column. Raises `Mismatch`."""
    partitions = {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, value in re.findall(r"([^/=]+)=([^/]*)/", path)
    }
    named = [*layout.keep, *layout.skip, *(n for e in layout.sql.values() for n in parse_sql(e)[1])]
    names = [*fields.required, *fields.optional, *named, *sum(layout.columns.values(), [])]  # noqa: RUF017
    clue = re.compile("|".join(map(plain, names)))
    shapes, mismatches = [], [Mismatch("has no rows", -1)]
    for head in heads:
        for at, (_, row) in enumerate(head.rows):
            may_be_lower = not layout.header and head.dialect.delimiter is not None
            if at == 0 or (may_be_lower and clue.search(plain("".join(row)))):
                try:
                    shapes.append(_fit_row(head, at, layout, fields, named, partitions))
                except Mismatch as mismatch:
                    mismatches.append(mismatch)
    if not shapes:
        raise max(mismatches, key=lambda mismatch: mismatch.found)
    best = max(shapes, key=lambda shape: (len(shape.fields), -shape.lines_above, len(shape.header)))
    if (
        len({each.head.dialect.sheet for each in shapes if len(each.fields) == len(best.fields)})
        > 1
    ):
        raise Mismatch("has several sheets with the same columns; choose one with `sheet`", CERTAIN)
    return best


def _fit_row(
    head: Head, at: int, layout: Layout, wanted: Fields, named: list[str], folders: dict[str, str]
) -> Shape:
    line, heading = _line_above_rows(head, layout.header) if layout.header else head.rows[at]
    if "\x00" in "".join(heading).rstrip("\x00"):
        raise Mismatch("is not UTF-8 text; save it as UTF-8, or set its `encoding`")
    rows = [cells for number, cells in head.rows if number > line]
    headings, described = (
        [heading],
        [cell.strip() for row in rows[:1] for cell in row if cell.strip()],
    )
    if len(heading) > 1 and described and all(map(TYPE_OR_UNIT.fullmatch, described)):
        line = head.rows[-len(rows)][0]
        headings.append(rows.pop(0))
    header = _as_wide_as(rows, layout.header or heading, layout)
    partitions = {k: v for k, v in folders.items() if plain(k) not in map(plain, header)}
    names = [*header, *partitions]

    given = {*layout.constants, *layout.sql, *(["line"] if layout.owner else [])}
    mapped = {plain(name) for columns in layout.columns.values() for name in columns}
    sources = {
        field: [field]
        for field in [*wanted.required, *wanted.optional]
        if plain(field) not in mapped or field in wanted.passed
    }
    columns = _Columns(names, exact={plain(name) for name in sources} | mapped)
    fields = {
        field: [columns.find(name) for name in source]
        for field, source in (sources | layout.columns).items()
        if field not in given and all(map(columns.has, source))
    }
    months: list[int | str] = []
    if layout.feed == "bank" and "income" not in {*fields, *given}:
        side_by_side = monthly_incomes(header)
        months = list(side_by_side.values())
        fields |= {"income": list(side_by_side)} if months else {}
    elif layout.feed == "bank" and len(fields.get("income", [])) > 1:
        months = list(reversed(range(len(fields["income"]))))
    if layout.feed == "locations" and {"latitude", "longitude"} <= {*fields, *given}:
        given.add("antenna")

    needed = [*wanted.required, *(f for f in layout.columns if f not in layout.optional)]
    missing = [
        name
        for field in dict.fromkeys(needed)
        if field not in fields and field not in given
        for name in layout.columns.get(field, [field])
    ] + [name for name in dict.fromkeys(named) if not columns.has(name)]
    if missing:
        found = len(fields) + CERTAIN * (set(wanted.required) <= {*fields, *given})
        is_header = bool(fields) or head.dialect.delimiter is None  # Parquet's always is
        raise Mismatch(_describe_missing(missing, names if is_header else []), found)
    by_name = {name: columns.find(name) for name in named}
    return Shape(head, line, header, headings, partitions, fields, by_name, months)


@lru_cache(maxsize=4096)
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
            raise Mismatch(f"has several columns named {name}; keep one", CERTAIN)
        return first


def _line_above_rows(head: Head, names: list[str]) -> Row:
    """Where the layout names the columns: a report's own heading, a header record, or nothing."""
    if head.dialect.delimiter is None:
        raise Mismatch("is Parquet, which names its own columns; drop `header` from the layout")
    for line, cells in head.rows:
        if line == head.underlined and not re.search(r"\d\d", "".join(cells)):
            return line, cells
    line, cells = head.rows[0]
    return line if re.match(r"(?i)(hdr|header)\b", cells[0]) else 0, names


def _as_wide_as(rows: list[list[str]], names: list[str], layout: Layout) -> list[str]:
    """Allow for a closing delimiter on the header alone, or on the rows alone."""
    width, widths = len(names), Counter(map(len, rows))
    # Where `keep` or `skip` picks one type of record, the other types may be of any width.
    if not rows or layout.ragged or ((layout.keep or layout.skip) and width in widths):
        return names
    usual = max(widths, key=lambda count: (widths[count], count == width))
    beyond = [cell for cells in rows if len(cells) == usual for cell in cells[width:]]
    if not "".join([*names[usual:], *beyond]).strip():
        return (names + [""] * usual)[:usual]
    if layout.header:
        problem = f"has {usual} columns where the layout's header names {width}"
        raise Mismatch(f"{problem} (set `ragged` if its rows vary)", usual > 1)
    return names


def monthly_incomes(names: list[str]) -> dict[int, int | str]:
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
    shown = [name.strip()[:40] for name in names[:30] if name and not re.search(r"\d\d", name)]
    return f"{problem} (it has {', '.join(shown)})"
