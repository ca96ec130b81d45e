"""Options that several commands share. They set environment variables for child processes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def _export(variable: str) -> Callable[[Path | None], Path | None]:
    def export(path: Path | None) -> Path | None:
        if path:
            os.environ[variable] = str(path.expanduser().resolve())
        return path

    return export


Home = Annotated[
    Path | None,
    typer.Option(
        callback=_export("HEARTHLINE_HOME"),
        help="The folder for settings, logs and the embedded Postgres. [default: ./.hearthline]",
    ),
]
Inbox = Annotated[
    Path | None,
    typer.Option(
        callback=_export("HEARTHLINE_INBOX"),
        help="The folder that holds one YYYY-MM folder per delivery. [default: HOME/inbox]",
    ),
]
Month = Annotated[str, typer.Argument(help="The month, as YYYY-MM.")]
