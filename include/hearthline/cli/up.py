"""`hearthline up`: run Postgres and Airflow on this computer."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from hearthline.cli.options import Home, Inbox

if TYPE_CHECKING:
    from hearthline.local.analyst_login import Login


def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port.")] = 8080,
    warehouse_port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            help="The embedded warehouse's port for BI tools. By default each home has its own.",
        ),
    ] = None,
    inbox: Inbox = None,
    home: Home = None,
) -> None:
    """Start Postgres, the scheduler and the Airflow UI on 127.0.0.1. Ctrl-C stops them all."""
    from hearthline.local.analyst_login import choose_port, create_login
    from hearthline.local.postgres import warehouse
    from hearthline.local.processes import interrupt_on_termination
    from hearthline.local.services import airflow_services
    from hearthline.settings import load_settings
    from hearthline.warehouse.connection import connect

    interrupt_on_termination()
    given = load_settings()
    with (
        suppress(KeyboardInterrupt),
        warehouse(given, lambda: choose_port(given.home, warehouse_port)) as settings,
    ):
        with connect(settings) as pg:  # refuses an unreachable database, before Airflow starts
            for_bi = "" if given.database_url else _how_to_connect(create_login(pg, given.home))
        print("Starting Airflow, which takes about 20 seconds.", flush=True)
        with airflow_services(settings, port) as services:
            print(
                f"Airflow is at {services.url}\n"
                f"  user      admin\n"
                f"  password  {services.password}\n"
                f"  months    {services.url}/hearthline/\n"
                f"  inbox     {settings.inbox}\n"
                f"  logs      {services.logs}\n"
                f"{for_bi}Press Ctrl-C to stop.",
                flush=True,
            )
            services.watch()


def _how_to_connect(login: "Login | None") -> str:
    if not login:
        return (
            "BI tools cannot connect, because another hearthline command started Postgres "
            "without a port. When that command has ended, start `hearthline up` again.\n"
        )
    return (
        "BI tools and dbt on this machine can read the schema analytics:\n"
        f"  host      {login.host}\n"
        f"  port      {login.port}\n"
        f"  database  {login.database}\n"
        f"  user      {login.user}\n"
        f"  password  {login.password}\n"
        f"  url       {login.url}\n"
    )
