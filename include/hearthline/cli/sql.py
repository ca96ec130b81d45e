"""`hearthline sql`: run a read-only query on the warehouse."""

import csv
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from hearthline.cli.options import Home
from hearthline.cli.spreadsheet import as_text
from hearthline.cli.tables import print_table
from hearthline.errors import Refusal


def sql(
    query: Annotated[str, typer.Argument(help="The query, or - to read it from standard input.")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV instead of a table.")] = False,
    home: Home = None,
) -> None:
    """Print a query's rows. It runs read-only, and finds the analytics tables by their names."""
    import sqlalchemy as sa
    import sqlparse

    from hearthline.cli.session import existing_warehouse
    from hearthline.warehouse.connection import connect

    text = sys.stdin.read() if query == "-" else query
    with existing_warehouse() as settings, connect(settings) as pg:
        for statement in sqlparse.split(text, strip_semicolon=True):
            if not sqlparse.format(statement, strip_comments=True).strip():
                continue
            pg.exec_driver_sql("BEGIN READ ONLY; SET LOCAL search_path = analytics, public")
            try:
                result = pg.exec_driver_sql(statement, execution_options={"no_parameters": True})
            except sa.exc.DBAPIError as error:
                raise Refusal(f"The query failed: {error.orig}") from None
            if result.returns_rows:
                _print_rows(list(result.keys()), result, as_csv)
            pg.exec_driver_sql("COMMIT")


def _print_rows(header: list[str], rows: Iterable[Sequence[object]], as_csv: bool) -> None:
    if not as_csv:
        print_table(header, rows)
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([as_text(v) if isinstance(v, str) else v for v in row] for row in rows)
