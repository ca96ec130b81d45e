"""`hearthline report`: save a published month's report."""

from pathlib import Path
from typing import Annotated

import typer

from hearthline.cli.options import Home, Month
from hearthline.errors import Refusal
from hearthline.months import parse_month


def report(
    month: Month,
    out: Annotated[Path | None, typer.Option(help="[default: report-YYYY-MM.html]")] = None,
    home: Home = None,
) -> None:
    """Save a published month's report as one HTML file."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.warehouse import builds, documents
    from hearthline.warehouse.connection import connect

    day = parse_month(month)
    with existing_warehouse() as settings, connect(settings) as pg:
        page = documents.of_build(pg, builds.published(pg, day).id)[documents.REPORT]
    out = out or Path(f"report-{day:%Y-%m}.html")
    try:
        out.write_bytes(page)
    except OSError as error:
        raise Refusal(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
    print(f"Saved {out}.")
