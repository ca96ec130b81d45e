"""Buttons on a task that open its month's pages."""

from airflow.sdk import BaseOperator, BaseOperatorLink, conf
from airflow.sdk.types import TaskInstanceKey

PREFIX = "/hearthline"


def pages_url() -> str:
    return conf.get("api", "base_url", fallback="").rstrip("/") + PREFIX


class _MonthLink(BaseOperatorLink):
    path: str

    def get_link(self, operator: BaseOperator, *, ti_key: TaskInstanceKey) -> str:
        # Airflow asks once, on the worker, when the operator's arguments have been rendered.
        build = getattr(operator, "build", None)
        if not isinstance(build, dict):
            return f"{pages_url()}/"
        return f"{pages_url()}/months/{build['month']}/{self.path}"


class ReportLink(_MonthLink):
    name = "Report"
    path = "report.html"


class DataDocsLink(_MonthLink):
    name = "Data Docs"
    path = "data-docs/index.html"
