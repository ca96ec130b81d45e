"""Declare checks, and have Great Expectations judge them by the suites in `include/expectations`.

A check is a function that yields `Measure`s: bounds, and sentences about what it saw. It does not
decide whether the month passes. Its bounds become suite parameters, and the expectations that name
it give the verdict, on the tables in Postgres.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from hearthline.findings import Outcome, Severity
from hearthline.quality.validation import Finding, define_view, reading
from hearthline.queries import sql_file
from hearthline.settings.checks import CheckSettings
from hearthline.warehouse import figures, tables
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, rolled_back

Facts = TypeVar("Facts")
STATISTICS = "statistics"


@dataclass(frozen=True)
class Measure:
    """A figure, the bounds that it must keep, and both in words.

    For the check `volume`, a measure `of` "cdr" is named `volume_cdr`. It is judged by the
    expectations with that `meta.measure`, which get its bounds as the suite parameters
    `volume_cdr_min` and `volume_cdr_max`, and its other `parameters` under the same prefix.
    """

    value: float
    observed: str
    expected: str
    low: float | None = None
    high: float | None = None
    of: str = ""
    column: str = ""  # in place of the expectation's own, for columns that settings add
    parameters: Mapping[str, Any] = field(default_factory=dict)


# A rule yields no measure where it has nothing to judge, such as in a first month.
Rule = Callable[[Facts, CheckSettings], Iterator[Measure]]


@dataclass(frozen=True)
class Check(Generic[Facts]):
    name: str
    severity: Severity
    remedy: str
    rule: Rule[Facts]


@dataclass(frozen=True)
class Verdict:
    """An outcome for each check, and what each of their expectations found."""

    outcomes: list[Outcome]
    findings: list[Finding]

    def __add__(self, other: "Verdict") -> "Verdict":
        return Verdict(self.outcomes + other.outcomes, self.findings + other.findings)


def blocks(remedy: str) -> Callable[[Rule[Facts]], Check[Facts]]:
    """Make a rule a check, under the function's name, whose failure stops the month."""
    return lambda rule: Check(rule.__name__, "critical", remedy, rule)


def warns(remedy: str) -> Callable[[Rule[Facts]], Check[Facts]]:
    """Make a rule a check, under the function's name, whose failure is only reported."""
    return lambda rule: Check(rule.__name__, "warning", remedy, rule)


def checks_in(*namespaces: dict[str, Any]) -> list[Check]:
    """The checks that modules declare, in the order written."""
    return [item for names in namespaces for item in names.values() if isinstance(item, Check)]


def none_of(culprits: Sequence[str], expected: str, of: str = "", **parameters: Any) -> Measure:
    """A measure that passes only if `culprits` is empty. Its message names the first five."""
    more = f"; and {len(culprits) - 5:,} more" if len(culprits) > 5 else ""
    observed = "; ".join(culprits[:5]) + more or "none"
    return Measure(len(culprits), observed, expected, high=0, of=of, parameters=parameters)


def shipped_suites(stage: str) -> dict[str, list[dict[str, Any]]]:
    """The expectations of `delivery` or `results`, by the table that they read."""
    paths = sorted((files("hearthline_expectations") / stage).iterdir(), key=lambda p: p.name)
    suites = (json.loads(path.read_bytes()) for path in paths)
    return {suite["name"]: suite["expectations"] for suite in suites}


def run_checks(
    pg: Postgres,
    build: Build,
    stage: str,
    checks: Sequence[Check[Facts]],
    facts: Facts,
    limits: CheckSettings,
) -> Verdict:
    """Store the checks' figures as the build's `statistics`, and run the stage's suites."""
    measures = {
        (f"{check.name}_{measure.of}".rstrip("_"), measure.column): (check, measure)
        for check in checks
        for measure in check.rule(facts, limits)
    }
    values = [
        {"name": f"{name} {column}".strip(), "value": float(measure.value)}
        for (name, column), (_, measure) in measures.items()
    ]
    figures.save(pg, tables.figures.statistics, build.id, values, stage=stage)
    plan = {
        table: [
            (key, _with_parameters(expectation, key[0], measure))
            for expectation in expectations
            for key, (_, measure) in measures.items()
            if key[0] == expectation["meta"]["measure"]
        ]
        for table, expectations in shipped_suites(stage).items()
    }
    plan = {table: planned for table, planned in plan.items() if planned}
    judged: dict[tuple[str, str], list[Finding]] = {}
    with rolled_back(pg):
        for table, planned in plan.items():
            define_view(pg, table, _rows_of(table, build, limits, [key[0] for key, _ in planned]))
        with reading(pg) as validate:
            for table, planned in plan.items():
                results = validate(table, [expectation for _, expectation in planned])
                for (key, expectation), result in zip(planned, results, strict=True):
                    check, measure = measures[key]
                    outcome = _outcome(check, [measure], result.success)
                    judged.setdefault(key, []).append(Finding(table, expectation["type"], outcome))
    # A measure that no expectation judged is a KeyError here, and never a pass.
    failed = {key for key in measures if not all(f.outcome.passed for f in judged[key])}
    outcomes = []
    for check in checks:
        own = [key for key, (owner, _) in measures.items() if owner is check]
        told = [key for key in own if key in failed] or own
        outcomes.append(_outcome(check, [measures[key][1] for key in told], failed.isdisjoint(own)))
    return Verdict(outcomes, [finding for findings in judged.values() for finding in findings])


def checked_rows(table: str, build: Build, limits: CheckSettings) -> sa.TextClause:
    """The query `sql/checked/TABLE.sql`, for the build and its delivery."""
    query = sa.text(sql_file(f"checked/{table}.sql"))
    values = dict(limits, month=build.month, build=build.id, delivery=build.delivery_id)
    return query.bindparams(**{name: values[name] for name in query.compile().params})


def _rows_of(
    table: str, build: Build, limits: CheckSettings, measures: list[str]
) -> sa.ClauseElement:
    if table != STATISTICS:
        return checked_rows(table, build, limits)
    c = tables.figures.statistics.c  # turned into one row, with a column for each statistic
    columns = (sa.func.max(c.value).filter(c.name == name).label(name) for name in measures)
    return sa.select(*columns).where(c.build_id == build.id)


def _with_parameters(expectation: dict[str, Any], name: str, measure: Measure) -> dict[str, Any]:
    values = {"min": measure.low, "max": measure.high, **measure.parameters}
    return expectation | {
        "kwargs": expectation["kwargs"] | ({"column": measure.column} if measure.column else {}),
        "suite_parameters": {f"{name}_{key}": value for key, value in values.items()},
    }


def _outcome(check: Check, measures: list[Measure], passed: bool) -> Outcome:
    return Outcome(
        name=check.name,
        severity=check.severity,
        passed=passed,
        observed=_join(measure.observed for measure in measures) or "nothing to judge",
        expected=_join(measure.expected for measure in measures),
        remedy=check.remedy,
    )


def _join(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))
