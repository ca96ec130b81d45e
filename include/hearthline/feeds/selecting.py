"""The SELECT that a layout stands for: it turns a block's columns into the feed's fields."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from hearthline.errors import Refusal
from hearthline.feeds.blocks import Block, Shape
from hearthline.feeds.schemas import TIME_FIELDS
from hearthline.feeds.texts import lengths, mask, one_array, present, tidy, without
from hearthline.settings.feeds import Layout

_MANY_ROWS = {"SUBQUERY", "WINDOW", "STAR", "PARAMETER", "POSITIONAL_REFERENCE"}
_NOT_OF_THE_ROW = re.compile(
    r"unnest|unlist|generate_subscripts|regexp_split_to_table|get_?(env|variable|current_\w+)"
    r"|now|today|ago|(current_|transaction_|local)(date|time|timestamp|local\w+|setting)"
)


@dataclass(frozen=True)
class Selected:
    """Each field's values, which rows pass `keep` and `skip`, and where an `sql` field failed."""

    fields: dict[str, pa.Array]
    wanted: np.ndarray
    failed: dict[str, np.ndarray]


def select(block: Block, shape: Shape, layout: Layout) -> Selected:
    """A field that is one column as it stands skips DuckDB, so most files need no query."""
    count, cells = len(block.lines), dict(block.cells)
    for at, value in enumerate(shape.partitions.values(), len(shape.header)):
        cells[at] = pa.repeat(value, count)
    inputs: dict[str, pa.Array] = {"#row": pa.array(block.lines)}

    def column(at: int) -> str:
        inputs[f"#{at}"] = tidy(cells[at])
        return f'"#{at}"'

    sources = dict(shape.fields)
    if shape.income_months:
        sources |= {f"income {n}": [at] for n, at in enumerate(sources.pop("income"))}
    fields, items = {}, {}
    for name, columns in sources.items():
        if len(columns) == 1 and name.split()[0] not in layout.values:
            fields[name] = cells[columns[0]]
        else:
            joint = " || ' ' || " if name in TIME_FIELDS else " || '-' || "
            items[name] = _mapped(joint.join(map(column, columns)), name.split()[0], layout)
    for name, text in layout.sql.items():
        expression, names = parse_sql(text)
        inputs |= {each: _as_written(cells[shape.named[each]]) for each in names}
        # TRY makes the struct null on a row that fails. DuckDB's own error would quote the row.
        items[name] = f"TRY({{'value': {_mapped(expression, name, layout)}}})"
    tests = [
        f"{_keyword(column(shape.named[name]))} {test} ({', '.join(map(_literal_keyword, words))})"
        for test, filters in (("IN", layout.keep), ("NOT IN", layout.skip))
        for name, words in filters.items()
    ]
    if tests:
        items["#wanted"] = " AND ".join(tests)
    fields |= _run(items, pa.table(inputs), layout) if items else {}
    failed = {name: ~present(fields[name]) for name in layout.sql}
    fields |= {name: fields[name].flatten()[0] for name in layout.sql}
    for name in layout.sql:
        if pa.types.is_nested(fields[name].type) or pa.types.is_interval(fields[name].type):
            raise Refusal(
                f"The layout's sql.{name} must give a text, a number or a time. "
                "For an interval's seconds, write epoch(...) around it."
            )
    return Selected(fields, mask(fields.pop("#wanted")) if tests else np.ones(count, bool), failed)


@cache
def parse_sql(text: str) -> tuple[str, list[str]]:
    """A user's expression in DuckDB's own spelling, and the columns that it names.

    Raises `ValueError` unless it is one expression whose value depends on one row alone.
    """
    try:
        expression = f"({duckdb.SQLExpression(text)})"
    except duckdb.Error as error:
        raise ValueError(f"is not one SQL expression ({_first_line(error)})") from None
    with _database().cursor() as db:
        [(tree,)] = db.execute("SELECT json_serialize_sql(?)", [f"SELECT {expression}"]).fetchall()
    nodes = list(_nodes(json.loads(tree)))
    lambdas = [node["lhs"] for node in nodes if node["class"] == "LAMBDA"]
    names = _column_names(nodes) - _column_names(list(_nodes(lambdas)))
    called = names | {node.get("function_name", "").lower() for node in nodes}
    if (
        not nodes
        or _MANY_ROWS & {node["class"] for node in nodes}
        or any(map(_NOT_OF_THE_ROW.fullmatch, called))
    ):
        raise ValueError("may use only its own row: no subquery, window, file or clock")
    return expression, sorted(names)


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict) and "class" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)


def _column_names(nodes: list[dict[str, Any]]) -> set[str]:
    return {node["column_names"][0].lower() for node in nodes if node["class"] == "COLUMN_REF"}


def _run(items: dict[str, str], rows: pa.Table, layout: Layout) -> dict[str, pa.Array]:
    listed = ", ".join(f'{item} AS "{name}"' for name, item in items.items())
    problem = f"The layout's {', '.join(f'sql.{name}' for name in layout.sql) or 'SELECT'} fails"
    with _database().cursor() as db:
        db.register("file", rows)
        try:
            query = db.sql(f'SELECT "#row", {listed} FROM file')
        except duckdb.Error as error:  # no row has been read yet, so this quotes none
            raise Refusal(f"{problem}: {_first_line(error)} Mend it in hearthline.toml.") from None
        try:
            table = query.to_arrow_table()
        except duckdb.Error as error:
            raise Refusal(f"{problem} with a {type(error).__name__}. Mend it.") from None
    return {name: one_array(table[name]) for name in items}


@cache
def _database() -> duckdb.DuckDBPyConnection:
    """An empty database that can reach no file. Each query runs in the thread that asks."""
    db = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": "1GB",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
        }
    )
    return db.execute(
        "SET GLOBAL TimeZone = 'UTC'; "
        "SET GLOBAL enable_external_access = false; SET GLOBAL lock_configuration = true"
    )


def _mapped(value: str, field: str, layout: Layout) -> str:
    """The value after the layout's `values` for its field."""
    if not layout.values.get(field):
        return value
    text = f"trim(({value})::VARCHAR)" if field in layout.sql else f"({value})"
    cases = (
        f"WHEN {_literal_keyword(word)} THEN {_literal(meaning)}"
        for word, meaning in layout.values[field].items()
    )
    return f"CASE {_keyword(text)} {' '.join(cases)} ELSE {text} END"


def _keyword(text: str) -> str:
    """As `texts.keyword` does: no letter case and no closing period, and `1.0` is `1`."""
    trimmed = rf"regexp_replace({text}, '\.0?$', '')"
    return f"lower(coalesce(CASE WHEN contains({text}, '.') THEN {trimmed} ELSE {text} END, ''))"


def _literal_keyword(word: str) -> str:
    return _literal(re.sub(r"\.0?$", "", unicodedata.normalize("NFC", word).strip().lower()))


def _literal(text: str) -> str:
    return str(duckdb.ConstantExpression(text))


def _as_written(cells: pa.Array) -> pa.Array:
    return without(cells, lengths(cells) == 0) if cells.type == pa.string() else cells


def _first_line(error: duckdb.Error) -> str:
    return str(error).partition("\n")[0]
