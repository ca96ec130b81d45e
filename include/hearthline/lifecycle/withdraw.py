"""Unpublish a month, so that analysts no longer see it."""

from contextlib import suppress
from datetime import date

from hearthline.errors import Refusal
from hearthline.lifecycle import order
from hearthline.lifecycle.stored_graph import ensure_graph
from hearthline.settings import Settings
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect, month_order_lock


def withdraw(settings: Settings, month: date, force: bool = False) -> str:
    with connect(settings) as pg, month_order_lock(pg):
        build = builds.published(pg, month)
        gone = order.newest_expired(pg, settings, build)
        if gone and not force:
            raise Refusal(
                f"{month:%Y-%m} could never be published again, because retention has dropped the "
                f"events of {gone:%Y-%m}. Nothing has changed. To withdraw it for good, force it."
            )
        order.withdraw(pg, build)
        later = builds.where(pg, builds.IS_PUBLISHED, builds.c.month > month)
    if not later:
        with connect(settings) as pg, suppress(Refusal):  # retention may have dropped its events
            for newest in builds.published_before(pg, month)[-1:]:
                ensure_graph(settings, pg, newest)
    if gone:
        stale = (
            f" {later[0].month:%Y-%m} and later months stay served, marked stale." if later else ""
        )
        return f"{month:%Y-%m} is withdrawn for good.{stale}"
    message = f"{month:%Y-%m} is withdrawn. Running it again publishes its next revision."
    if later:
        message += (
            f" {later[0].month:%Y-%m} and later months were computed from it. They are still "
            "served, marked stale, until the next run recomputes them."
        )
    return message
