"""Users' pandas frames as Arrow tables, undoing what `read_csv` does to identifiers."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from hearthline.errors import Refusal
from hearthline.feeds.headers import plain
from hearthline.feeds.schemas import LINE_FIELDS
from hearthline.feeds.texts import tidy

_LINE_COLUMNS = {*map(plain, LINE_FIELDS), "a", "b", "node"}
_IDENTIFIER_COLUMNS = {*_LINE_COLUMNS, "account", "address", "person", "antenna", "client"}


def checked(name: str, frame: Any) -> pd.DataFrame:
    """The frame with any named index as columns. Its data is never written to."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"{name} must be a pandas DataFrame, not {type(frame).__name__}.")
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise Refusal(f"{name} has several columns named {twice[0]}. Keep one.")
    levels = [level for level in frame.index.names if level and level not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def has_numeric_lines(frame: pd.DataFrame) -> bool:
    """Whether pandas has read phone numbers as numbers, which drops their `+` and leading zeros."""
    kinds = (infer_dtype(_uncategorised(column).dropna()) for column in _line_columns(frame))
    return any(kind.startswith(("integer", "floating", "mixed")) for kind in kinds)


def as_table(name: str, frame: pd.DataFrame, bare_digits: bool, local_times: bool) -> pa.Table:
    """With `bare_digits`, lines that are text lose their `+` and zeros, to match numeric ones.

    With `local_times`, a column's own time zone, other than UTC, is taken as the subscribers'.
    """
    columns = {}
    for label, column in frame.items():
        column = _uncategorised(column)
        if local_times and _is_in_a_local_zone(column):
            column = column.dt.tz_localize(None)
        values = as_array(column)
        if plain(str(label)) in _IDENTIFIER_COLUMNS:
            _refuse_rounded(f"{label} of {name}", values)
        if bare_digits and plain(str(label)) in _LINE_COLUMNS:
            values = _as_digits(values)
        columns[str(label)] = values
    return pa.table(columns)


def as_array(column: pd.Series) -> pa.Array:
    """Numbers, times and flags keep their types. Everything else becomes text."""
    column = _uncategorised(column)
    if column.dtype.kind not in "iufbmM" and infer_dtype(column) != "string":
        column = column.astype(object).map(_as_text, na_action="ignore").astype(object)
    values = pa.array(column, from_pandas=True)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    return values.cast(pa.string()) if pa.types.is_null(values.type) else values


def as_given(texts: pa.ChunkedArray | pa.Array, given: pd.Series, bare_digits: bool) -> pd.Series:
    """The values of `given` that were read as these texts, so that results join to users' data."""
    given = _uncategorised(given).dropna()
    values = as_array(given)
    rows = pc.index_in(texts, _as_digits(values) if bare_digits else tidy(values))
    if rows.null_count:  # they were hashed, or came from another column
        return texts.to_pandas()
    found = given.iloc[rows.to_numpy()].reset_index(drop=True)
    return found.astype("int64") if found.dtype.kind == "f" and not (found % 1).any() else found


def line_column(frame: pd.DataFrame) -> pd.Series:
    """The subscribers' lines; none if a layout takes them from a column of another name."""
    return next(_line_columns(frame, {"line"}), pd.Series([], dtype=object))


def _line_columns(frame: pd.DataFrame, names: set[str] = _LINE_COLUMNS) -> Iterator[pd.Series]:
    return (column for label, column in frame.items() if plain(str(label)) in names)


def _as_text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _as_digits(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(tidy(values), r"^\+?0*(\d+)$", r"\1")


def _uncategorised(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    codes = column.cat.codes.to_numpy()
    return pd.Series(column.cat.categories.array.take(codes, allow_fill=True))


def _is_in_a_local_zone(column: pd.Series) -> bool:
    zone = getattr(column.dtype, "tz", None)
    return zone is not None and zone.utcoffset(None) != timedelta(0)


def _refuse_rounded(what: str, values: pa.Array) -> None:
    if pa.types.is_floating(values.type):
        exact_below = 2 ** (np.finfo(values.type.to_pandas_dtype()).nmant + 1)
        if (pc.max(pc.abs(values)).as_py() or 0) >= exact_below:
            raise Refusal(
                f"The column {what} holds floats that have lost their last digits. "
                "Read it as text, with dtype=str."
            )
