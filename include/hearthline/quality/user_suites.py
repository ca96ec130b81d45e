"""The suites that users put in their home folder, as `expectations/TABLE.json`."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psycopg2.errorcodes
import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from hearthline.errors import Refusal
from hearthline.findings import Outcome
from hearthline.quality import wording
from hearthline.quality.suite import Verdict
from hearthline.quality.validation import (
    COUNTS,
    ExpectationError,
    Finding,
    Validate,
    configuration,
    define_view,
    reading,
)
from hearthline.settings.checks import suite_files
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, rolled_back, sqlstate
from hearthline.warehouse.tables import metadata, months
from hearthline.warehouse.tables.records import FEEDS

# These SQLSTATE classes mean that the server is at fault, and not the suite: connection, rollback,
# resources, operator intervention and system errors.
SERVER_TROUBLE = ("08", "40", "53", "57", "58")


class _Expectation(BaseModel):
    """An expectation as Great Expectations saves one. A misspelt key is refused."""

    model_config = ConfigDict(extra="forbid")

    type: str
    kwargs: dict[str, Any] = {}
    severity: Literal["critical", "warning", "info"] = "critical"
    description: str | None = None
    meta: dict[str, Any] | None = None
    id: Any = None
    notes: Any = None
    rendered_content: Any = None

    @field_validator("severity", mode="before")
    @classmethod
    def _in_any_case(cls, severity: Any) -> str:
        return str(severity).lower()


class _Suite(BaseModel):
    expectations: list[_Expectation]
    suite_parameters: dict[str, Any] | None = None


@dataclass(frozen=True)
class UserCheck:
    """One expectation of a user's suite, under the name that `--accept` takes."""

    name: str
    table: str
    file: str
    stated: _Expectation
    suite_parameters: dict[str, Any]

    @property
    def expectation(self) -> dict[str, Any]:
        """The expectation to run, without the arguments that choose how results are reported."""
        ours = ("result_format", "catch_exceptions", "batch_id")
        kwargs = {name: value for name, value in self.stated.kwargs.items() if name not in ours}
        return {
            "type": self.stated.type,
            "kwargs": kwargs,
            "suite_parameters": self.suite_parameters,
        }

    def refusal(self, cause: str) -> Refusal:
        return _broken(self.file, f"{self.name} {cause}")


def read_user_checks(folder: Path) -> list[UserCheck]:
    """One check for each expectation. This needs neither a database nor Great Expectations."""
    checks, times = [], Counter[str]()
    for file, content in suite_files(folder).items():
        table, suite = Path(file).stem.lower(), _parse(file, content)
        for stated in suite.expectations:
            own = (stated.meta or {}).get("name")
            parts = [own] if own else [*wording.columns_of(stated.kwargs), stated.type]
            # A name is typed in shells and forms, so it holds no space or quote.
            name = re.sub(r"[^\w.]+", "_", ".".join(map(str, [table, *parts])))
            times[name] += 1
            name += f".{times[name]}" if times[name] > 1 else ""
            checks.append(UserCheck(name, table, file, stated, suite.suite_parameters or {}))
    return checks


def run_user_checks(pg: Postgres, build: Build, stage: str, folder: Path) -> Verdict:
    """Run the feeds' suites at the stage `delivery`, and the published tables' at `results`.

    An unknown table or type in any suite is refused at both, so before anything is computed.
    """
    checks = read_user_checks(folder)
    published = _published_tables(pg) if checks else []
    for check in checks:
        _refuse_if_invalid(check, [*FEEDS, *published])
    checks = [check for check in checks if (check.table in FEEDS) == (stage == "delivery")]
    if not checks:
        return Verdict([], [])
    with rolled_back(pg):
        columns = _define_views(pg, build, published if stage == "results" else [])
        with reading(pg, COUNTS) as validate:
            findings = [_run(validate, check, columns[check.table]) for check in checks]
    return Verdict([finding.outcome for finding in findings], findings)


def _broken(file: str, cause: str) -> Refusal:
    return Refusal(f"The suite expectations/{file} is broken: {cause}. Mend it or remove it.")


def _parse(file: str, content: bytes) -> _Suite:
    if not file.lower().endswith(".json"):
        raise _broken(file, "a suite is JSON, in a file named TABLE.json")
    try:
        return _Suite.model_validate(json.loads(content))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        cause = f"{place}: {fault['msg']}" if place else "it must be an object with `expectations`"
    except json.JSONDecodeError as error:
        cause = f"it is not JSON (line {error.lineno}, column {error.colno}: {error.msg})"
    except UnicodeDecodeError:
        cause = "it is not saved as UTF-8"
    raise _broken(file, cause)


def _published_tables(pg: Postgres) -> list[str]:
    """The views of `analytics` that have rows by month, less those that repeat or hold checks."""
    query = sa.text("""
        SELECT table_name FROM information_schema.columns
        WHERE table_schema = 'analytics' AND column_name = 'month' ORDER BY table_name
    """)
    skipped = (*FEEDS, "check_results")
    return [n for n in pg.scalars(query) if n not in skipped and not n.startswith("current_")]


def _refuse_if_invalid(check: UserCheck, tables: list[str]) -> None:
    if check.table not in tables:
        raise _broken(
            check.file, f"no table is named {check.table}. These are: {', '.join(tables)}"
        )
    try:
        stated = configuration(check.expectation)
    except Exception:
        raise check.refusal("uses a $PARAMETER that `suite_parameters` lacks") from None
    from great_expectations.exceptions import ExpectationNotFoundError

    try:
        stated.to_domain_obj()
    except ExpectationNotFoundError:
        raise check.refusal("is of a type that Great Expectations does not have") from None
    except Exception as error:
        # Pydantic's errors name the arguments. Their values may be lines, and are not shown.
        faults = error.errors() if hasattr(error, "errors") else []
        names = sorted({str(fault["loc"][0]) for fault in faults} - {"__root__"})
        which = f" ({', '.join(names)})" if names else ""
        raise check.refusal(f"has `kwargs` that are missing, unknown or invalid{which}") from None


def _define_views(pg: Postgres, build: Build, published: list[str]) -> dict[str, list[str]]:
    """Give each table a view of the month's new rows, under its own name. Returns its columns."""
    if published:  # until the rollback, this connection alone sees the build as published
        pg.execute(months.published.delete().filter_by(month=build.month))
        pg.execute(months.published.insert().values(month=build.month, build_id=build.id))
    columns = {}
    for table in (*FEEDS, *published):
        rows = sa.select(sa.text("*")).where(sa.column("month") == build.month)
        if table in FEEDS:
            rows = rows.select_from(sa.table(f"delivered_{table}", schema=metadata.schema))
            rows = rows.where(sa.column("_delivery_id") == build.delivery_id)
        else:
            rows = rows.select_from(sa.table(table, schema="analytics"))
        names = pg.execute(rows.limit(0)).keys()
        columns[table] = [name for name in names if name != "_delivery_id"]
        define_view(pg, table, rows.with_only_columns(*map(sa.column, columns[table])))
    return columns


def _run(validate: Validate, check: UserCheck, columns: list[str]) -> Finding:
    """Run one expectation by itself, so that an error can be blamed on it."""
    stated = check.stated
    unknown = [name for name in wording.columns_of(stated.kwargs) if name not in columns]
    if unknown and stated.type != "expect_column_to_exist":
        raise check.refusal(f"names no column of {check.table}. These are: {', '.join(columns)}")
    try:
        (result,) = validate(check.table, [check.expectation])
    except sa.exc.DBAPIError as error:
        code = sqlstate(error)
        if not code or code.startswith(SERVER_TROUBLE):
            raise
        # The error's own text can quote a row.
        kind = psycopg2.errorcodes.lookup(code).lower().replace("_", " ")
        raise check.refusal(f"was refused by Postgres ({code}, {kind})") from None
    except (ExpectationError, sa.exc.StatementError):
        cause = "raised an error: it may not suit its column's type, or may not run on Postgres"
        raise check.refusal(cause) from None
    outcome = Outcome(
        name=check.name,
        severity="critical" if stated.severity == "critical" else "warning",
        passed=bool(result.success),
        observed=wording.observed(stated.type, bool(result.success), result.result),
        expected=stated.description
        or wording.expected(stated.type, result.expectation_config.kwargs),
        remedy=f"Mend the rows of {check.table}, or the rule in expectations/{check.file}.",
    )
    return Finding(check.table, stated.type, outcome)
