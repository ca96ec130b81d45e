"""The months that the tests go through, and what has become of them."""

from datetime import UTC, datetime

from hearthline.months import add_months
from tests.deliveries import rows, run
from tests.orchestration.stack import path_of, until

MONTHS = [add_months(datetime.now(UTC).date(), back) for back in range(-5, 0)]


def published(up):
    return [month for (month,) in rows(up.settings, "SELECT month FROM months ORDER BY 1")]


def publish_first(up, count):
    run(up.settings, *sorted(set(MONTHS[:count]) - set(published(up))))


def scheduled_run(up):
    """The run of the last month, once its sensor has looked and is waiting to look again."""
    (found,) = until(lambda: up.api.runs("scheduled"))
    path = path_of(found)
    until(lambda: up.api.tasks(path)["wait_for_extracts"]["state"] == "up_for_reschedule")
    return path
