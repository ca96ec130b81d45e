"""`hearthline sql`"""

import csv
import sys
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
    import psycopg

    from hearthline.cli.session import existing_warehouse
    from hearthline.warehouse.connection import connect

    text = sys.stdin.read() if query == "-" else query
    with existing_warehouse() as settings, connect(settings) as pg:
        pg.execute("SET default_transaction_read_only = on; SET search_path = analytics, public")
        try:
            cursor = pg.cursor(row_factory=psycopg.rows.tuple_row).execute(text.encode())
        except psycopg.Error as error:
            raise Refusal(f"The query failed: {error}") from None
        for result in cursor.results():
            if result.description is None:
                continue
            header = [column.name for column in result.description]
            if as_csv:
                writer = csv.writer(sys.stdout, lineterminator="\n")
                writer.writerow(header)
                writer.writerows(
                    [as_text(v) if isinstance(v, str) else v for v in row] for row in result
                )
            else:
                print_table(header, result)
