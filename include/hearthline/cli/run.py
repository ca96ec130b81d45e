"""`hearthline run`: run the monthly DAG from a terminal."""

from typing import Annotated

import typer

from hearthline.cli.options import Home, Inbox
from hearthline.errors import Refusal
from hearthline.months import month_range, parse_month


def run(
    first: Annotated[str, typer.Argument(help="The first month, as YYYY-MM.")],
    last: Annotated[str | None, typer.Argument(help="The last month. [default: FIRST]")] = None,
    inbox: Inbox = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="CHECK", help="Publish although this check fails. Can be repeated."),
    ] = None,
    reason: Annotated[str, typer.Option(help="Why the checks are accepted.")] = "",
    home: Home = None,
) -> None:
    """Run months in order through the DAG, with no scheduler. Exit 0 means all are published."""
    from hearthline.local.processes import interrupt_on_termination
    from hearthline.local.run import run_months
    from hearthline.settings import load_settings

    months = month_range(parse_month(first), parse_month(last or first))
    if not months:
        raise Refusal(f"{last} comes before {first}. Give the earlier month first.")
    if accept and not reason.strip():
        raise Refusal("An accepted check needs a reason. Add --reason with a sentence.")
    settings = load_settings()
    for month in months:
        if not (folder := settings.inbox / f"{month:%Y-%m}").is_dir():
            raise Refusal(
                f"There is no folder {folder}. Put the month's extracts there, "
                "or name the folder that holds the months with --inbox."
            )
    interrupt_on_termination()
    try:
        run_months(settings, months, {"accept": accept or [], "reason": reason})
    except KeyboardInterrupt:
        raise Refusal("Stopped. No month is half published; run the same command again.") from None
