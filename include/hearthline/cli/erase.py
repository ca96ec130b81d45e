"""`hearthline erase`: delete all that is stored about a person."""

import sys
from typing import Annotated

import typer

from hearthline.cli.options import Home


def erase(
    line: Annotated[str, typer.Argument(help="The line, as the subscribers feed gives it.")],
    force: Annotated[
        bool, typer.Option("--force", help="Bar the line even if nothing stored holds it.")
    ] = False,
    home: Home = None,
) -> None:
    """Remove a person from everything stored, for good."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.privacy import erase as erasure

    with existing_warehouse() as settings:
        # Output that is piped or redirected may end up in a log, which must hold no line.
        inferred: list[str] = []
        show = inferred.extend if sys.stdout.isatty() else None
        print(erasure.erase(settings, line, force, show))
        if inferred:
            print("Erase them too if you know that they are:", *inferred, sep="\n  ")
