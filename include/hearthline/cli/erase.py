"""`hearthline erase`"""

from typing import Annotated

import typer

from hearthline.cli.options import Home


def erase(
    line: Annotated[str, typer.Argument(help="The line, as the subscribers feed gives it.")],
    home: Home = None,
) -> None:
    """Remove a person from everything stored, for good."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.privacy import erase as erasure

    with existing_warehouse() as settings:
        print(erasure.erase(settings, line))
