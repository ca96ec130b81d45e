"""`hearthline infer`: classify the unlabelled nodes of any graph."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearthline.cli.spreadsheet import as_text
from hearthline.errors import Refusal

if TYPE_CHECKING:
    from hearthline.income.attribute import Inference


def infer(
    ties: Annotated[Path, typer.Option(help="A table with columns a, b and perhaps weight.")],
    labels: Annotated[Path, typer.Option(help="A table with columns node and label.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write: node, label, p_<class>…")],
) -> None:
    """Infer any attribute on any graph from some labelled nodes. Needs no database."""
    from hearthline.feeds.table import read_table
    from hearthline.income.attribute import infer_attribute

    tables = read_table(ties, ["a", "b"], ["weight"]), read_table(labels, ["node", "label"], [])
    if out.exists() and (out.samefile(ties) or out.samefile(labels)):
        raise Refusal(f"{out} is one of the inputs. Give --out another name.")
    result = infer_attribute(*tables)
    try:
        _write(result, out)
    except OSError as error:
        raise Refusal(f"Cannot write {out}: {error.strerror}. Give --out another path.") from None

    area, homophily = (
        "unknown" if x is None else f"{x:.3f}" for x in (result.auc, result.homophily)
    )
    print(f"Wrote {len(result.nodes):,} nodes and {len(result.classes):,} classes to {out}.")
    print(f"Held-out AUC: {area}, accuracy: {result.accuracy:.3f}, on {result.judged:,} labels.")
    print(f"Homophily: {homophily} (0 is chance; 1 is every tie within a class).")
    if not result.reliable:
        print("Warning: too weak to rely on. There is too little homophily, or too few labels.")


def _write(result: "Inference", out: Path) -> None:
    import pyarrow as pa

    best = pa.array(result.classes).take(result.probabilities.argmax(axis=1))
    header = ["node", "label", *(f"p_{name}" for name in result.classes)]
    table = pa.table([result.nodes, best, *result.probabilities.T], header)
    with out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for batch in table.to_batches(10_000):
            nodes, labels, *chances = (cells.cast("string").to_pylist() for cells in batch.columns)
            writer.writerows(zip(map(as_text, nodes), map(as_text, labels), *chances, strict=True))
