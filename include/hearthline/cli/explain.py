"""`hearthline explain`: show the evidence behind a line's household and income."""

from typing import Annotated

import typer

from hearthline.cli.options import Home
from hearthline.months import parse_month


def explain(
    line: Annotated[str, typer.Argument(help="A line, as the subscribers feed gives it.")],
    other: Annotated[str | None, typer.Argument(help="A second line.")] = None,
    month: Annotated[str | None, typer.Option(help="As YYYY-MM. [default: the newest]")] = None,
    home: Home = None,
) -> None:
    """Say why two lines are or aren't one household, or give one line's history and income."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.commands.explain import explain as sentences

    day = parse_month(month) if month else None
    with existing_warehouse() as settings:
        print(*sentences(settings, [line] if other is None else [line, other], day), sep="\n")
