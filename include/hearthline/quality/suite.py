"""Declare checks, and run them as a Great Expectations suite on one row of aggregates."""

import html
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Generic, TypeVar

from hearthline.findings import Outcome, Severity
from hearthline.settings.checks import CheckSettings

Facts = TypeVar("Facts")


@dataclass(frozen=True)
class Measure:
    """A figure, the bounds that it must keep, and both in words. It becomes one expectation."""

    value: float
    observed: str
    expected: str
    low: float | None = None
    high: float | None = None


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
    outcomes: list[Outcome]
    documents: dict[str, bytes]


def blocks(remedy: str) -> Callable[[Rule[Facts]], Check[Facts]]:
    """Make a rule a check, under the function's name, whose failure stops the month."""
    return lambda rule: Check(rule.__name__, "critical", remedy, rule)


def warns(remedy: str) -> Callable[[Rule[Facts]], Check[Facts]]:
    """Make a rule a check, under the function's name, whose failure is only reported."""
    return lambda rule: Check(rule.__name__, "warning", remedy, rule)


def checks_in(*namespaces: dict[str, Any]) -> list[Check]:
    """The checks that modules declare, in the order written."""
    return [item for names in namespaces for item in names.values() if isinstance(item, Check)]


def none_of(culprits: Sequence[str], expected: str, shown: int = 5) -> Measure:
    """A measure that fails if there is any culprit, and names the first few."""
    more = f"; and {len(culprits) - shown:,} more" if len(culprits) > shown else ""
    observed = "; ".join(culprits[:shown]) + more
    return Measure(len(culprits), observed or "none", expected, high=0)


def run_suite(
    name: str,
    month: date,
    checks: list[Check[Facts]],
    facts: Facts,
    settings: CheckSettings,
    documents: bool,
) -> Verdict:
    measures = {
        check.name: {
            check.name + (f" ({number})" if number > 1 else ""): measure
            for number, measure in enumerate(check.rule(facts, settings), 1)
        }
        for check in checks
    }
    validation = _validate(name, [(check, measures[check.name]) for check in checks])
    met = {r.expectation_config.kwargs["column"] for r in validation.results if r.success}
    outcomes = [_outcome(check, measures[check.name], met) for check in checks]
    return Verdict(outcomes, _data_docs(name, month, validation, outcomes) if documents else {})


def _validate(name: str, checks: list[tuple[Check, dict[str, Measure]]]) -> Any:
    logging.getLogger("great_expectations").setLevel(logging.WARNING)
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types import base
    from great_expectations.expectations.metadata_types import FailureSeverity

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    expectations = [
        gx.expectations.ExpectColumnMaxToBeBetween(
            column=column,
            min_value=measure.low,
            max_value=measure.high,
            severity=FailureSeverity(check.severity),
            description=_description(check, measure),
        )
        for check, measures in checks
        for column, measure in measures.items()
    ]
    row = {column: float(m.value) for _, measures in checks for column, m in measures.items()}
    asset = context.data_sources.add_pandas("hearthline").add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe("month").get_batch(
        {"dataframe": pd.DataFrame([row])}
    )
    return batch.validate(gx.ExpectationSuite(name, expectations=expectations))


def _description(check: Check, measure: Measure) -> str:
    consequence = "Blocks" if check.severity == "critical" else "Warns"
    text = f"{consequence} on failure. Expected: {measure.expected}. Seen: {measure.observed}."
    # Data Docs take a description as HTML, and as a template in which $ starts a name.
    return html.escape(text).replace("$", "&#36;")


def _outcome(check: Check, measures: dict[str, Measure], met: set[str]) -> Outcome:
    failed = [measure for column, measure in measures.items() if column not in met]
    told = failed or measures.values()
    return Outcome(
        name=check.name,
        severity=check.severity,
        passed=not failed,
        observed=_join(measure.observed for measure in told) or "nothing to judge",
        expected=_join(measure.expected for measure in told),
        remedy=check.remedy,
    )


def _join(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))


def _data_docs(
    name: str, month: date, validation: Any, outcomes: list[Outcome]
) -> dict[str, bytes]:
    """Great Expectations' own page, in a frame that fetches nothing from the internet.

    The index is the page of the suite that ran last, which is the one that stopped a bad month.
    """
    from great_expectations.render.renderer import ValidationResultsPageRenderer
    from great_expectations.render.view import DefaultJinjaPageView

    for result in validation.results:
        # The renderer cannot format NumPy 2's floats.
        result.result["observed_value"] = round(float(result.result["observed_value"]), 4)
    page = DefaultJinjaPageView(custom_views_directory=Path(__file__).parent).render(
        ValidationResultsPageRenderer(run_info_at_end=True).render(validation),
        template="data_docs.html",
        month=month,
        failed=[outcome for outcome in outcomes if not outcome.passed],
    )
    return dict.fromkeys(["data-docs/index.html", f"data-docs/{name}.html"], page.encode())
