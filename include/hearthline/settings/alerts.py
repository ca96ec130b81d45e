"""The [alerts] settings. docs/checks.md describes each one."""

import json
import logging
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from hearthline.settings.section import Section


def destination(url: SecretStr) -> Any:
    """Apprise's service for a URL, or None if it cannot read it."""
    import apprise

    # Apprise and urllib3 write URLs to their logs, and only some secrets in them are masked.
    logging.getLogger("apprise").disabled = True
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    return apprise.Apprise.instantiate(url.get_secret_value())


def _as_list(value: object) -> object:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else [value.strip()]


def _readable(url: SecretStr) -> SecretStr:
    if destination(url) is None:
        raise ValueError("not a URL that Apprise can send to, such as mailtos://… or json://…")
    return url


Urls = Annotated[list[Annotated[SecretStr, AfterValidator(_readable)]], BeforeValidator(_as_list)]


class AlertSettings(Section):
    urls: Annotated[Urls, NoDecode] = Field(default_factory=list)
    # Unset, warnings go to `urls`. An empty list sends them nowhere.
    warning_urls: Annotated[Urls | None, NoDecode] = None
    base_url: str = Field("http://127.0.0.1:8080", pattern=r"^https?://\S+$")
    due_day: int = Field(5, ge=1, le=28)
