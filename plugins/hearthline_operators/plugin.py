"""What hearthline adds to Airflow. The package's entry point registers it."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from hearthline_operators.links import PREFIX, pages_url
from hearthline_operators.timetable import MonthlyTimetable


async def pages(*request: Any) -> None:
    """Every Airflow process loads this plugin, and only the API server needs the pages."""
    from hearthline_operators.pages import app

    await app(*request)


class HearthlinePlugin(AirflowPlugin):
    name = "hearthline"
    timetables = [MonthlyTimetable]  # noqa: RUF012
    fastapi_apps = [{"name": "Hearthline pages", "app": pages, "url_prefix": PREFIX}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Hearthline months",
            "href": f"{pages_url()}/",
            "destination": "nav",
            "category": "browse",
            "url_route": "hearthline",
        }
    ]
