"""`hearthline try`. The module has another name, since `try` is a Python keyword."""

from typing import Annotated

import typer

from hearthline.cli.options import Home, Month
from hearthline.errors import Refusal
from hearthline.months import parse_month


def trial(
    month: Month,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="A households.* or income.* setting, such as households.method=ties. "
            "Can be repeated. The others stay as the month was published.",
        ),
    ] = None,
    home: Home = None,
) -> None:
    """Show how other settings would change a published month. The results go to schema `trial`."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.local.processes import interrupt_on_termination
    from hearthline.local.run import run_months
    from hearthline.trial.tasks import trial_settings
    from hearthline.warehouse.connection import connect

    day = parse_month(month)
    interrupt_on_termination()
    try:
        with existing_warehouse() as settings:
            with connect(settings) as pg:  # refuses a bad --set before Airflow's slow start
                trial_settings(pg, settings, day, changes or [])
            run_months(settings, [day], {"try": True, "set": changes or []})
    except KeyboardInterrupt:
        raise Refusal("Stopped. Any earlier trial is still in the schema trial.") from None
