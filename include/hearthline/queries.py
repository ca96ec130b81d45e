"""DuckDB, set up for one task, and the queries of `sql/tables` that run on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


def sql_file(path: str) -> str:
    return (files("hearthline_sql") / path).read_text(encoding="utf-8")


def query(name: str) -> str:
    """The query that makes the table `name`."""
    return sql_file(f"tables/{name}.sql")


def make_table(db: Connection, name: str) -> None:
    db.execute(f"CREATE OR REPLACE TABLE {name} AS {query(name)}")


def make_view(db: Connection, name: str) -> None:
    db.execute(f"CREATE OR REPLACE VIEW {name} AS {query(name)}")


def set_variables(db: Connection, **values: object) -> None:
    """Bind values that queries read with `getvariable`."""
    for name, value in values.items():
        db.execute(f"SET VARIABLE {name} = ?", [value])


@contextmanager
def scratch(memory_gb: float | None = None, spill: Path | None = None) -> Iterator[Connection]:
    """An empty database that downloads nothing, and writes nowhere but in `spill`."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "preserve_insertion_order": False,
        "temp_directory": os.fspath(spill or ""),
    }
    if memory_gb:
        config["memory_limit"] = f"{memory_gb}GB"
    with duckdb.connect(config=config) as db:
        db.execute("SET enable_progress_bar = false")
        db.execute("CREATE MACRO hour_of(moment) AS epoch_us(moment) // 3_600_000_000")
        yield db
