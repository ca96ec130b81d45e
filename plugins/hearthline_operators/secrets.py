"""hearthline's settings, completed from Airflow's connection and secrets."""

import os
from typing import Any

from airflow.sdk import Connection, Variable
from airflow.sdk.exceptions import AirflowNotFoundException
from sqlalchemy import URL

from hearthline.errors import Refusal
from hearthline.settings import Settings, load_settings

CONNECTION = "hearthline"
# Airflow hides the value of a variable whose name holds "secret".
HASH_KEY = "hearthline_secret_hash_key"
ALERT_URLS = "hearthline_secret_alert_urls"


def airflow_settings() -> Settings:
    """A deployment that sets HEARTHLINE_DATABASE_URL keeps all its settings outside Airflow."""
    if os.environ.get("HEARTHLINE_DATABASE_URL"):
        return load_settings()
    secrets: dict[str, Any] = {}
    if url := _database_url():
        secrets["database_url"] = url
    if key := Variable.get(HASH_KEY, default=None):
        secrets["hash_key"] = key
    if urls := Variable.get(ALERT_URLS, default=None):
        secrets["alerts"] = {"urls": urls.split()}
    settings = load_settings(**secrets)
    if not settings.database_url:
        raise Refusal(
            f"No warehouse is set. Add a Postgres connection named {CONNECTION} to Airflow, "
            "or set HEARTHLINE_DATABASE_URL."
        )
    return settings


def _database_url() -> str | None:
    try:
        found = Connection.get(CONNECTION)
    except AirflowNotFoundException:
        return None
    return URL.create(
        "postgresql",
        username=found.login,
        password=found.password,
        host=found.host or None,
        port=found.port,
        database=found.schema,
        query={name: str(value) for name, value in found.extra_dejson.items()},
    ).render_as_string(hide_password=False)
