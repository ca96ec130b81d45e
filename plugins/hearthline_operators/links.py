"""Buttons on a task that open its month's pages."""

from airflow.sdk import BaseOperator, BaseOperatorLink, conf
from airflow.sdk.types import TaskInstanceKey

from hearthline.errors import Refusal
from hearthline_operators.base import month_of

PREFIX = "/hearthline"


def pages_url() -> str:
    return conf.get("api", "base_url", fallback="").rstrip("/") + PREFIX


class _MonthLink(BaseOperatorLink):
    path: str

    def get_link(self, operator: BaseOperator, *, ti_key: TaskInstanceKey) -> str:
        # Airflow asks once, on the worker, and passes the running task as the key.
        try:
            month = month_of(ti_key.get_template_context())  # type: ignore[attr-defined]
        except Refusal:
            return f"{pages_url()}/"
        return f"{pages_url()}/months/{month:%Y-%m}/{self.path}"


class ReportLink(_MonthLink):
    name = "Report"
    path = "report.html"


class DataDocsLink(_MonthLink):
    name = "Data Docs"
    path = "data-docs/index.html"
