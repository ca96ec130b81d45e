"""The list of months and each month's documents, for those who may read the monthly DAG."""

import mimetypes

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from jinja2 import Environment, PackageLoader

from hearthline.errors import Refusal
from hearthline.lifecycle import overview
from hearthline.months import parse_month
from hearthline.warehouse import documents
from hearthline_operators.secrets import airflow_settings

# These pages share Airflow's origin and login, so they run no script and fetch nothing elsewhere.
HEADERS = {
    "Content-Security-Policy": "default-src 'self' data: 'unsafe-inline'; script-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

templates = Environment(loader=PackageLoader("hearthline_operators", "."), autoescape=True)
app = FastAPI(
    openapi_url=None,
    dependencies=[Depends(requires_access_dag("GET", param_dag_id="hearthline_monthly"))],
)


@app.get("/")
def months() -> Response:
    states = sorted(overview.month_states(airflow_settings()), key=lambda state: state.month)
    return HTMLResponse(templates.get_template("months.html").render(states=states), 200, HEADERS)


@app.get("/months/{month}/{path:path}")
def document(month: str, path: str) -> Response:
    try:
        day = parse_month(month)
    except Refusal as refusal:
        return PlainTextResponse(str(refusal), 404, HEADERS)
    content = documents.read(airflow_settings(), day, path)
    if content is None:
        return PlainTextResponse(f"No run of {day:%Y-%m} has made this page.", 404, HEADERS)
    return Response(content, 200, HEADERS, mimetypes.guess_type(path)[0])


@app.exception_handler(401)
def log_in(request: Request, error: HTTPException) -> Response:
    """Someone who follows an alert's link logs in and comes back to it."""
    if "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(get_auth_manager().get_url_login(next_url=request.url.path))
    return PlainTextResponse("Log in to Airflow first.", 401)


@app.exception_handler(Refusal)
def refuse(request: Request, refusal: Refusal) -> Response:
    return PlainTextResponse(str(refusal), 503, HEADERS)
