"""Take a wrong month out of analysts' sight."""

from datetime import date

from hearthline.lifecycle import order
from hearthline.settings import Settings
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect, month_order_lock


def withdraw(settings: Settings, month: date) -> str:
    with connect(settings) as pg, month_order_lock(pg):
        order.withdraw(pg, builds.published(pg, month))
        later = builds.where(pg, builds.IS_PUBLISHED, builds.c.month > month)
    message = f"{month:%Y-%m} is withdrawn. Running it again publishes its next revision."
    if later:
        message += (
            f" {later[0].month:%Y-%m} and later months were computed from it. They are still "
            "served, marked stale, until the next run recomputes them."
        )
    return message
