"""Whether a layout fits a file's first rows, and which column holds each field."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from hearthline.feeds.blocks import Head, Row, Shape
from hearthline.feeds.dates import parse_date
from hearthline.settings.feeds import Layout

CERTAIN = 100  # a misfit's `found`, when the file is plainly the layout's


class Misfit(Exception):
    """Why a layout does not fit a file. The nearer the miss, the higher its `found`."""

    def __init__(self, problem: str, found: int = 0) -> None:
        super().__init__(problem)
        self.found = found


def fit(heads: list[Head], layout: Layout, required: list[str], optional: list[str]) -> Shape:
    """Find the header below any titles, and each field's column. Raises `Misfit`."""
    names = [*required, *optional, *(name for each in layout.columns.values() for name in each)]
    clue = re.compile("|".join(map(plain, names)))
    shapes, misfits = [], [Misfit("has no rows", -1)]
    for head in heads:
        likely = (at for at, (_, row) in enumerate(head.rows) if clue.search(plain("".join(row))))
        for at in {0} if layout.header else sorted({0, *likely})[: len(head.rows)]:
            try:
                shapes.append(_fit_row(head, at, layout, required, optional))
            except Misfit as misfit:
                misfits.append(misfit)
    if not shapes:
        raise max(misfits, key=lambda misfit: misfit.found)
    best = max(shapes, key=lambda shape: (len(shape.fields), -shape.lines_above, len(shape.header)))
    if any(each.sheet != best.sheet and len(each.fields) == len(best.fields) for each in shapes):
        raise Misfit("has several sheets with the same columns; choose one with `sheet`", CERTAIN)
    return best


def _fit_row(
    head: Head, at: int, layout: Layout, required: list[str], optional: list[str]
) -> Shape:
    line, names = _given_header(head, layout.header) if layout.header else head.rows[at]
    if "\x00" in "".join(names).rstrip("\x00"):
        raise Misfit("is not UTF-8 text; save it as UTF-8, or set its `encoding`")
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
        found = CERTAIN if set(required) <= {*fields, *given} else len(fields)
        raise Misfit(_describe_missing(missing, names if fields else []), found)
    return Shape(
        delimiter=head.delimiter,
        sheet=head.sheet,
        lines_above=line,
        header=names if layout.header else _as_wide_as_rows(names, head.rows[at + 1 :]),
        fields=fields,
        filters={name: columns.find(name) for name in filters},
        income_months=months,
    )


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
            raise Misfit(f"has several columns named {name}; keep one", CERTAIN)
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
