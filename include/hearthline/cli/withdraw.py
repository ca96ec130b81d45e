"""`hearthline withdraw`: take a published month out of the analysts' views."""

from typing import Annotated

import typer

from hearthline.cli.options import Home, Month
from hearthline.months import parse_month


def withdraw(
    month: Month,
    force: Annotated[
        bool, typer.Option("--force", help="Even if retention has made it impossible to undo.")
    ] = False,
    home: Home = None,
) -> None:
    """Unpublish a wrong month."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.lifecycle import withdraw as step

    day = parse_month(month)
    with existing_warehouse() as settings:
        print(step.withdraw(settings, day, force))
