"""Word an alert and send it through Apprise."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import SecretStr

from hearthline.findings import NEVER_ACCEPTED, Outcome
from hearthline.settings.alerts import AlertSettings, destination

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 20

Kind = Literal["failed", "warning", "crashed", "overdue", "waiting", "changed", "recovered"]

# For each kind: the headline, Apprise's notification type, and what to do.
_WORDING: dict[Kind, tuple[str, str, str]] = {
    "failed": ("was stopped", "failure", "Mend the cause and run the month again."),
    "warning": ("has warnings", "warning", "Warnings do not stop a month. Look into each."),
    "crashed": (
        "crashed",
        "failure",
        "Read the task's log, mend the cause, and clear the task or run the month again.",
    ),
    "overdue": ("is overdue", "warning", "Ask the sender for the month's extracts."),
    "waiting": (
        "is waiting for an earlier month",
        "warning",
        "Publish the earlier month, and this one follows by itself.",
    ),
    "changed": (
        "has changed since it was published",
        "warning",
        "Analysts see what was computed before the change. To apply it, run each month that is "
        "named here again, and later months follow.",
    ),
    "recovered": ("has recovered and is published", "success", ""),
}


@dataclass(frozen=True)
class Alert:
    kind: Kind
    month: date | None
    message: str = ""
    outcomes: Sequence[Outcome] = ()
    served: date | None = None  # the newest month that analysts see


def send(settings: AlertSettings, alert: Alert) -> bool:
    """Whether the alert reached every destination, of which there is at least one.

    It never raises, so that a failing alert cannot hide the failure that it reports.
    """
    urls = settings.urls
    if alert.kind == "warning" and settings.warning_urls is not None:
        urls = settings.warning_urls
    try:
        return bool(urls) and _deliver(urls, alert, settings.base_url)
    except Exception as error:
        # The error's own text may quote a URL.
        log.error("The alert was not sent: %s.", type(error).__name__)
        return False


def _deliver(urls: list[SecretStr], alert: Alert, base_url: str) -> bool:
    import apprise

    result = apprise.Apprise([destination(url) for url in urls]).notify(
        title=_title(alert),
        body=_body(alert, base_url),
        notify_type=_WORDING[alert.kind][1],
        body_format=apprise.NotifyFormat.TEXT,
        timeout=TIMEOUT_SECONDS,
    )
    if not result:
        missed = ", ".join(str(service.name) for service in result if not service)
        log.error("The alert did not reach: %s. Check the [alerts] settings.", missed or "anyone")
    return bool(result)


def _title(alert: Alert) -> str:
    subject = f"{alert.month:%Y-%m}" if alert.month else "a run"
    return f"hearthline: {subject} {_WORDING[alert.kind][0]}"


def _body(alert: Alert, base_url: str) -> str:
    """The short facts come first, since chat services cut long messages."""
    failed = sorted((o for o in alert.outcomes if not o.passed), key=lambda o: not o.blocks)
    advice = _WORDING[alert.kind][2]
    paragraphs = [
        f"{_title(alert)}.",
        alert.message,
        _served(alert),
        _links(alert, base_url),
        *map(_describe, failed),
        advice and f"What to do: {advice}",
        _how_to_accept(alert.month, failed),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _served(alert: Alert) -> str:
    if alert.served is None:
        # A run that failed before any check may never have reached the warehouse to ask.
        unsure = alert.kind in ("failed", "crashed") and not alert.outcomes
        return "" if unsure else "Analysts see no month yet."
    still = "" if alert.kind in ("warning", "recovered") else "still "
    return f"Analysts {still}see {alert.served:%Y-%m}."


def _links(alert: Alert, base_url: str) -> str:
    home = f"{base_url.rstrip('/')}/hearthline/"
    links = []
    if alert.month:
        folder = f"{home}months/{alert.month:%Y-%m}"
        if alert.outcomes:
            links.append(f"Checks: {folder}/data-docs/index.html")
        if alert.kind in ("warning", "recovered"):
            links.append(f"Report: {folder}/report.html")
    return "\n".join([*links, f"All months: {home}"])


def _describe(outcome: Outcome) -> str:
    consequence = "blocks" if outcome.blocks else "warns"
    if outcome.accepted_because:
        consequence = f"accepted: {outcome.accepted_because}"
    return (
        f"{outcome.name} ({consequence})\n"
        f"Seen: {outcome.observed}\nExpected: {outcome.expected}\nRemedy: {outcome.remedy}"
    )


def _how_to_accept(month: date | None, failed: list[Outcome]) -> str:
    names = [outcome.name for outcome in failed if outcome.blocks]
    if not month or not names or NEVER_ACCEPTED.intersection(names):
        return ""
    options = " ".join(f"--accept {name}" for name in names)
    return (
        "If the month is right as it is, accept these checks in the trigger form, or run:\n"
        f'hearthline run {month:%Y-%m} {options} --reason "WHY"'
    )
