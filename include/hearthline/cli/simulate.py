"""`hearthline simulate`: write a synthetic city's extracts."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from hearthline.errors import Refusal
from hearthline.months import add_months, parse_month

CITY_HELP = (
    "town, tidy, low-rise, towers, prepaid, few-calls, calls-only, reversed, cells, cells-alike, "
    "cells-wandering, cells-calls-only, radio, radio-calls-only, renamed, sparse, second-sims, "
    "changed-numbers, holidays, mid-month, no-antennas, scattered, placeholder-events, "
    "placeholder-lines, stated, rough, rough-radio, quirks, national or national-rough."
)
SET_HELP = "Change an option of the city, such as second_sims=0.2. docs/simulator.md lists them."
HOMES_HELP = "Homes, of about two lines each. [default: 5000; 1000000 for the national cities]"
STRESS_HELP = "Add a 15,000-line account, a 20,000-line antenna and a line that texts everyone."


def simulate(
    out: Annotated[Path, typer.Argument(help="The folder to write inbox/ and truth/ in.")],
    city: Annotated[str, typer.Option(help=CITY_HELP)] = "town",
    homes: Annotated[int | None, typer.Option(help=HOMES_HELP)] = None,
    months: Annotated[int, typer.Option(min=1, max=120, help="How many months.")] = 3,
    first: Annotated[str, typer.Option(help="The first month.")] = "2026-01",
    seed: Annotated[int, typer.Option(help="The same seed gives the same files.")] = 0,
    call_multiplier: Annotated[float, typer.Option(help="Multiplies the calls per line.")] = 1,
    files: Annotated[int, typer.Option(help="Split cdr and locations into this many files.")] = 1,
    stress: Annotated[bool, typer.Option("--stress", help=STRESS_HELP)] = False,
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=SET_HELP)
    ] = None,
) -> None:
    """Write a generated city's extracts, and its true homes and incomes."""
    import shlex

    from rich.console import Console
    from rich.progress import Progress

    from hearthline.simulate import CITIES, write_city
    from hearthline.simulate.cities import parse_options

    if city not in CITIES:
        raise Refusal(f"There is no city called {city!r}. Choose from {', '.join(CITIES)}.")
    flags: dict[str, Any] = {
        "homes": CITIES[city].homes if homes is None else homes,
        "seed": seed,
        "call_multiplier": call_multiplier,
        "files": files,
    }
    chosen = replace(CITIES[city], **flags | parse_options(options or []))
    start = parse_month(first)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Simulating", total=(add_months(start, months) - start).days)
        chosen = chosen.stressed() if stress else chosen
        write_city(out, chosen, start, months, lambda: progress.advance(task))
    span = f"{start:%Y-%m} {add_months(start, months - 1):%Y-%m}"
    print(f"Wrote {chosen.homes:,} homes ({city}) to {out}. To publish them:")
    print(f"  hearthline run {span} --inbox {shlex.quote(str(out / 'inbox'))}")
