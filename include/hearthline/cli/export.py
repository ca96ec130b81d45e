"""`hearthline export`: answer a subject access request."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from hearthline.cli.options import Home
from hearthline.errors import Refusal


def export(
    line: Annotated[str, typer.Argument(help="The line, as the subscribers feed gives it.")],
    out: Annotated[Path, typer.Option(help="The JSON file to write. Only you can read it.")],
    held_on: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="If the number has changed hands, a day on which the requester held it. "
            "[default: its latest holder]",
        ),
    ] = None,
    home: Home = None,
) -> None:
    """Write all that is stored about a line to a file, for a subject access request."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.local.private_files import write_private
    from hearthline.privacy import export as subject_access

    path = out.expanduser().resolve()
    # A device such as /dev/stdout could put the line's income on a screen or in a log.
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise Refusal("--out must name an ordinary file, in a folder that exists.")
    with existing_warehouse() as settings:
        found = subject_access.export(settings, line, held_on.date() if held_on else None)
    try:
        write_private(path, found.as_json() + "\n")
    except OSError as error:
        raise Refusal(f"Cannot write the file: {error.strerror}. Give another --out.") from None
    # The file's name is not printed, since people name it after the line.
    print(f"The file is written. Rows in it: {found.rows:,}.")
    for caution in found.cautions:
        print(caution)
