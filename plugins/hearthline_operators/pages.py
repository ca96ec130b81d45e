"""The list of months and each month's documents, for those who may read the monthly DAG."""

import mimetypes
import re
from datetime import UTC, date

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader
from starlette.exceptions import HTTPException

from hearthline.errors import Refusal, Unreachable
from hearthline.lifecycle import overview
from hearthline.months import parse_month
from hearthline.warehouse import documents
from hearthline.warehouse.connection import connect
from hearthline_operators.form import for_the_ui
from hearthline_operators.links import pages_url
from hearthline_operators.secrets import airflow_settings

# These pages share Airflow's origin and login, so they run no script and fetch nothing elsewhere.
HEADERS = {
    "Content-Security-Policy": "default-src 'self' data: 'unsafe-inline'; script-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

templates = Environment(loader=PackageLoader("hearthline_operators"), autoescape=True)
templates.filters["for_the_ui"] = for_the_ui
app = FastAPI(
    openapi_url=None,
    dependencies=[Depends(requires_access_dag("GET", param_dag_id="hearthline_monthly"))],
)


@app.get("/")
def months() -> Response:
    settings = airflow_settings()
    states = sorted(overview.month_states(settings), key=lambda state: state.month)
    with connect(settings) as pg:
        return _page("months.html", 200, states=states, pages=documents.listed(pg))


@app.get("/months/{month}/{path:path}")
def document(month: str, path: str) -> Response:
    try:
        day = parse_month(month)
    except Refusal as refusal:
        return _page("message.html", 404, message=refusal)
    with connect(airflow_settings()) as pg:
        found = documents.latest(pg, day, path)
    if found is None:
        message = (
            f"No run of {day:%Y-%m} has made this page. Data Docs come when the month's files "
            "have been checked, and the report when its results have passed their checks."
        )
        return _page("message.html", 404, message=message)
    content = _with_banner(found, day) if path.endswith(".html") else found.content
    return Response(content, 200, HEADERS, mimetypes.guess_type(path)[0])


@app.exception_handler(HTTPException)
def explain_status(request: Request, error: HTTPException) -> Response:
    """Someone who follows an alert's link, or whose login has expired, logs in and comes back."""
    if error.status_code == 404:
        return _page("message.html", 404, message="There is no such page.")
    login = get_auth_manager().get_url_login(next_url=request.url.path)
    if error.status_code == 401 and "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(login)
    message = "Log in to Airflow again, as a user who may read hearthline_monthly."
    return _page("message.html", error.status_code, message=message, login=login)


@app.exception_handler(Refusal)
@app.exception_handler(Unreachable)
def explain_fault(request: Request, fault: Exception) -> Response:
    return _page("message.html", 503, message=fault)


def _page(template: str, status: int, **values: object) -> Response:
    page = templates.get_template(template).render(home=f"{pages_url()}/", **values)
    return HTMLResponse(page, status, HEADERS)


def _with_banner(found: documents.Document, month: date) -> bytes:
    """A stored page can't know what became of its month, so that is added when it is served."""
    banner = templates.get_template("banner.html").render(
        page=found, month=month, started=found.started_at.astimezone(UTC), home=f"{pages_url()}/"
    )
    return re.sub(rb"<body[^>]*>", lambda tag: tag[0] + banner.encode(), found.content, count=1)
