"""Load hearthline's settings in Airflow, with secrets from a connection and two variables.

These give the warehouse, the hash key and the alert URLs, unless HEARTHLINE_DATABASE_URL is set.
"""

import os
from typing import Any
from urllib.parse import quote, urlencode

from airflow.sdk import Connection, Variable
from airflow.sdk.exceptions import AirflowNotFoundException

from hearthline.errors import Refusal, Unreachable
from hearthline.settings import Settings, load_settings

CONNECTION = "hearthline"
# Airflow hides the value of a variable whose name holds "secret".
HASH_KEY = "hearthline_secret_hash_key"
ALERT_URLS = "hearthline_secret_alert_urls"


def airflow_settings() -> Settings:
    """Airflow reports a secrets backend that is down as a missing secret, so that is retried."""
    secrets = _secrets()
    try:
        settings = load_settings(**secrets)
    except Refusal as refusal:
        if "hash_key" in str(refusal).lower() and "hash_key" not in secrets and _uses_secrets():
            raise Unreachable(_missing(f"variable named {HASH_KEY}", "HASH_KEY")) from None
        raise
    if not settings.database_url:
        raise Unreachable(_missing(f"Postgres connection named {CONNECTION}", "DATABASE_URL"))
    return settings


def settings_for_alerts() -> Settings:
    """Enough to record and report a failure, even one that a missing secret caused."""
    # Settings that hash phone numbers are refused without a key, and a failure hashes nothing.
    return load_settings(**{"hash_key": "0123456789abcdef" * 4} | _secrets())


def _uses_secrets() -> bool:
    """A deployment that sets HEARTHLINE_DATABASE_URL keeps all its settings outside Airflow."""
    return not os.environ.get("HEARTHLINE_DATABASE_URL")


def _secrets() -> dict[str, Any]:
    secrets: dict[str, Any] = {}
    if not _uses_secrets():
        return secrets
    if url := _database_url():
        secrets["database_url"] = url
    if key := Variable.get(HASH_KEY, default=None):
        secrets["hash_key"] = key
    if urls := Variable.get(ALERT_URLS, default=None):
        secrets["alerts"] = {"urls": urls.split()}
    return secrets


def _missing(secret: str, variable: str) -> str:
    return (
        f"Airflow gave no {secret}. If it has one, its secrets backend is out of reach. "
        f"Otherwise add it, or set HEARTHLINE_{variable}."
    )


def _database_url() -> str | None:
    try:
        found = Connection.get(CONNECTION)
    except AirflowNotFoundException:
        return None
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    user, password, host, database = (
        quote(part or "", safe="")
        for part in (found.login, found.password, found.host, found.schema)
    )
    extras = {
        name: value
        for name, value in found.extra_dejson.items()
        if name not in PostgresHook.ignored_extra_options and value is not None
    }
    # libpq decodes %20 but not +, and takes a host that starts with %2F as a socket's folder.
    return "".join(
        [
            f"postgresql://{user}",
            f":{password}" if password else "",
            f"@{host}",
            f":{found.port}" if found.port else "",
            f"/{database}",
            f"?{urlencode(extras, quote_via=quote)}" if extras else "",
        ]
    )
