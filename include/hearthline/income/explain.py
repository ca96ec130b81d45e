"""Keep and describe the evidence for a line's income, without revealing anyone else's."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.findings import SMALLEST_GROUP
from hearthline.graph.groups import group_sizes
from hearthline.graph.window import Floats, Int32s, Window
from hearthline.income.labels import Labels
from hearthline.income.network import at_ends

# A privacy rule: with fewer bank clients among a line's contacts, what they point to is not told.
FEWEST_CONTACTS = 5
SLIGHT = 0.05  # smaller log-odds, which move a probability by about a point, point "neither way"
SUBJECTS = {
    "contacts": "Its contacts and theirs, taken together, point",
    "places": "The areas where it spends its nights and days point",
    "own": "Its own tenure and use of the phone point",
}


def gather_evidence(
    window: Window,
    labels: Labels,
    household: Int32s,
    home: Int32s,
    leans: dict[str, Floats],
    hide_clients: bool,
) -> pa.Table:
    """One row per subscriber. What may not be told is NaN, and leans keep only their sign.

    What a household or an account says is never kept: it may be one other person's income.
    """
    pairs, lines = window.pairs, len(household)
    usable = labels.usable.astype(np.int32)
    clients = at_ends(pairs.a, pairs.b, window.nodes, usable[pairs.b], usable[pairs.a])[:lines]
    neighbours = np.bincount(home + 1, usable[:lines])[home + 1] * (home >= 0)
    told: dict[str, NDArray | bool] = {
        "contacts": (clients >= FEWEST_CONTACTS) & (not hide_clients),
        "places": neighbours > SMALLEST_GROUP,
        "own": True,
    }
    unknown = np.full(lines, np.nan, np.float32)
    columns: dict[str, NDArray] = {
        "contacts": at_ends(pairs.a, pairs.b, window.nodes, np.ones_like(pairs.a))[:lines],
        "client_contacts": unknown if hide_clients else clients,
        "housemates": group_sizes(household) - 1 if leans else unknown,
    }
    for kind, shown in told.items():
        lean = leans.get(kind, unknown)
        columns[f"{kind}_lean"] = np.where(shown, np.sign(lean) * (np.abs(lean) > SLIGHT), unknown)
    return pa.table({name: column.astype(np.float32) for name, column in columns.items()})


def explain_income(row: dict[str, Any], evidence: dict[str, Any]) -> list[str]:
    """Sentences from a line's rows of `Estimate.lines` and `Estimate.evidence`."""
    if row["source"] == "none":
        return [
            "No income is published: nothing links this line to the bank's clients, "
            "or the month's model was too weak to rely on."
        ]
    verdict = f"Income is {row['category']}, in band {row['band']} of 5"
    if row["source"] == "bank":
        return [f"{verdict}, as the bank reports it."]
    if evidence.get("over_inferred_link"):
        return [
            f"{verdict}, as the bank reports for another line that seems to be the same person's."
        ]

    facts = {
        name: value for name, value in evidence.items() if value is not None and value == value
    }
    sentences = [f"{verdict}, inferred with a {row['p_high']:.0%} chance that it is high."]
    if "contacts" in facts:
        among = (
            f", {facts['client_contacts']:.0f} known to the bank"
            if "client_contacts" in facts
            else ""
        )
        sentences.append(f"It has {_count(facts['contacts'], 'contact')}{among}.")
    if facts.get("housemates"):
        sentences.append(
            f"Its household's {_count(facts['housemates'], 'other line')} counted too."
        )
    ways = {1: "to a higher income", -1: "to a lower income", 0: "neither way"}
    sentences += [
        f"{subject} {ways[facts[f'{kind}_lean']]}."
        for kind, subject in SUBJECTS.items()
        if f"{kind}_lean" in facts
    ]
    return [*sentences, "What a few people's incomes say is left out, to protect them."]


def _count(number: float, noun: str) -> str:
    return f"{number:.0f} {noun}{'' if number == 1 else 's'}"
