"""Put a user's expectation and its result into words that hold no value of any row."""

from collections.abc import Mapping
from typing import Any

# Only these types observe a count or a share. A minimum, a sum or a mean can be one row's value.
_COUNTED = {
    "expect_table_row_count_to_be_between": "{:,} rows",
    "expect_table_row_count_to_equal": "{:,} rows",
    "expect_table_column_count_to_be_between": "{:,} columns",
    "expect_table_column_count_to_equal": "{:,} columns",
    "expect_column_unique_value_count_to_be_between": "{:,} distinct values",
    "expect_column_proportion_of_unique_values_to_be_between": "{:.1%} of the values are distinct",
    "expect_column_proportion_of_non_null_values_to_be_between": "{:.1%} of the rows have a value",
    "unexpected_rows_expectation": "{:,} rows are unexpected",
}
# Lists and patterns are left out, since they may name lines.
_BOUNDS = {"min_value": "at least", "max_value": "at most", "value": "exactly", "mostly": "mostly"}


def columns_of(kwargs: Mapping[str, Any]) -> list[str]:
    """The columns that an expectation is about."""
    named = [kwargs.get(name) for name in ("column", "column_A", "column_B")]
    listed = kwargs.get("column_list")
    return [str(name) for name in named + (listed if isinstance(listed, list) else []) if name]


def expected(expectation_type: str, kwargs: Mapping[str, Any]) -> str:
    """Such as "age: values to be between (at least 18)"."""
    if expectation_type == "unexpected_rows_expectation":
        return "no row from the suite's query"
    rule = expectation_type.removeprefix("expect_").removeprefix("column_").replace("_", " ")
    columns = ", ".join(columns_of(kwargs))
    bounds = ", ".join(
        f"{words} {kwargs[name]}" for name, words in _BOUNDS.items() if kwargs.get(name) is not None
    )
    return (f"{columns}: " if columns else "") + rule + (f" ({bounds})" if bounds else "")


def observed(expectation_type: str, success: bool, result: Mapping[str, Any]) -> str:
    count, rows = result.get("unexpected_count"), result.get("element_count")
    if count is not None and rows is not None:
        return f"{count:,} of {rows:,} rows are unexpected"
    if expectation_type in _COUNTED and result.get("observed_value") is not None:
        return _COUNTED[expectation_type].format(result["observed_value"])
    return "as expected" if success else "not as expected (values are never shown)"
