"""Render Data Docs, Great Expectations' page of results, so that it needs no internet access."""

import html
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from hearthline.findings import Outcome
from hearthline.quality.validation import Finding, import_great_expectations


def data_docs(
    stage: str, month: date, findings: list[Finding], outcomes: list[Outcome]
) -> dict[str, bytes]:
    """Return the stage's page under each of its paths. `outcomes` covers both stages so far.

    The index is the page of the stage that ran last, which is the one that stopped a bad month.
    """
    gx = import_great_expectations()
    from great_expectations.core import ExpectationSuiteValidationResult
    from great_expectations.render.renderer import ValidationResultsPageRenderer
    from great_expectations.validator.validation_statistics import calc_validation_statistics

    results = [_result(finding) for finding in findings]
    statistics = calc_validation_statistics(results)._asdict()
    validation = ExpectationSuiteValidationResult(
        success=statistics.pop("success"),
        results=results,
        suite_name=stage,
        statistics=statistics,
        meta={"great_expectations_version": gx.__version__},
    )
    page = _view().render(
        ValidationResultsPageRenderer(run_info_at_end=True).render(validation),
        template="data_docs.html",
        month=month,
        failed=[outcome for outcome in outcomes if not outcome.passed],
    )
    return dict.fromkeys(["data-docs/index.html", f"data-docs/{stage}.html"], page.encode())


@cache
def _view() -> Any:
    from great_expectations.render.view import DefaultJinjaPageView

    return DefaultJinjaPageView(custom_views_directory=Path(__file__).parent)


def _result(finding: Finding) -> Any:
    """Build a result from our own sentences, so that no value of a row can reach the page."""
    from great_expectations.core import ExpectationValidationResult
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    outcome = finding.outcome
    consequence = "Blocks" if outcome.severity == "critical" else "Warns"
    text = (
        f"{outcome.name}, by {finding.expectation_type}. {consequence} on failure. "
        f"Expected: {outcome.expected}. Seen: {outcome.observed}."
    )
    stated = ExpectationConfiguration(
        # The page shows the description alone, in a section for each "column". The true type
        # would need its `kwargs` here, and a user's may name lines.
        "expect_column_to_exist",
        {"column": finding.table},
        # Data Docs take a description as HTML, and as a template in which $ starts a name.
        description=html.escape(text).replace("$", "&#36;"),
    )
    return ExpectationValidationResult(success=outcome.passed, expectation_config=stated)
