"""`hearthline up`."""

from contextlib import suppress
from typing import Annotated

import typer

from hearthline.cli.options import Home, Inbox


def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port.")] = 8080,
    inbox: Inbox = None,
    home: Home = None,
) -> None:
    """Start Postgres, the scheduler and the Airflow UI on 127.0.0.1. Ctrl-C stops them all."""
    from hearthline.local.postgres import warehouse
    from hearthline.local.processes import interrupt_on_termination
    from hearthline.local.services import airflow_services
    from hearthline.settings import load_settings
    from hearthline.warehouse.connection import connect

    interrupt_on_termination()
    with suppress(KeyboardInterrupt), warehouse(load_settings()) as settings:
        with connect(settings):  # refuse a database that is unreachable, before Airflow starts
            pass
        print("Starting Airflow, which takes about 20 seconds.", flush=True)
        with airflow_services(settings, port) as services:
            print(
                f"Airflow is at {services.url}\n"
                f"  user      admin\n"
                f"  password  {services.password}\n"
                f"  months    {services.url}/hearthline/\n"
                f"  inbox     {settings.inbox}\n"
                f"  logs      {services.logs}\n"
                "Press Ctrl-C to stop.",
                flush=True,
            )
            services.watch()
