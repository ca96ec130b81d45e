"""`hearthline compare`: score the income papers' methods beside ours, on a published month."""

import sys

from hearthline.cli.options import Home, Month
from hearthline.cli.tables import print_table, rounded
from hearthline.months import parse_month

COLUMNS = {
    "accuracy": "accuracy", "precision": "precision", "recall": "recall", "auc": "AUC", "f1": "F1",
    "f4": "F4", "fit_seconds": "fit s", "predict_seconds": "predict s",
}  # fmt: skip


def compare(month: Month, home: Home = None) -> None:
    """Print the income papers' comparison tables for a published month, and store them."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.commands import compare as command

    day = parse_month(month)
    with existing_warehouse() as settings:
        rows = command.compare(settings, day, lambda doing: print(doing, file=sys.stderr))
    for graph in ("inner", "full"):
        print(f"\n{graph.title()} graph")
        print_table(
            ["model", "level", *COLUMNS.values()],
            [
                [row["model"], row["level"], *(rounded(row[name]) for name in COLUMNS)]
                for row in rows
                if row["graph"] == graph
            ],
        )
    print("\nStored in analytics.income_comparison.")
