"""`make demo`: simulate a town in ./demo, run three months, and score them against the truth.

With the argument `up`, as `make up` gives it, this opens the Airflow UI on that folder.
"""

import os
import sys
from datetime import date
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from hearthline.cli.run import run
from hearthline.cli.session import existing_warehouse
from hearthline.cli.tables import print_table, rounded
from hearthline.cli.up import up
from hearthline.errors import Refusal
from hearthline.households.scoring import pair_scores
from hearthline.income.metrics import auc
from hearthline.lifecycle.overview import month_states
from hearthline.settings import PREFIX
from hearthline.simulate import CITIES, write_city
from hearthline.warehouse.connection import connect

HOME = Path("demo")
SCORED = date(2026, 3, 1)
NEXT_STEPS = """
Next:
  .venv/bin/hearthline status --home demo
  .venv/bin/hearthline sql --home demo "SELECT * FROM current_households LIMIT 5"
  .venv/bin/hearthline explain --home demo {0} {1}
  .venv/bin/hearthline report --home demo 2026-03
  make up    # the Airflow UI, with 2026-04 left for you to trigger"""


def use_demo_home() -> None:
    """Clear every HEARTHLINE_ variable, so that the demo can't reach a real warehouse or alert."""
    for name in [name for name in os.environ if name.upper().startswith(PREFIX)]:
        del os.environ[name]
    os.environ[f"{PREFIX}HOME"] = str(HOME.resolve())


def demo() -> None:
    if not (HOME / "hearthline.toml").exists():
        print(f"Simulating a town of {CITIES['town'].homes:,} homes in ./{HOME}", flush=True)
        write_city(HOME, CITIES["town"], date(2026, 1, 1), 4)
        (HOME / "hearthline.toml").write_text('pass_through = ["broadband"]\n')
    run("2026-01", f"{SCORED:%Y-%m}")
    with existing_warehouse() as settings, connect(settings) as pg:
        query = sa.text(
            "SELECT line, household_id, account, p_high, p_lower, income_cut "
            "FROM analytics.household_members JOIN analytics.line_income USING (month, line) "
            "JOIN analytics.months USING (month) WHERE month = :month ORDER BY household_id, line"
        )
        rows = pg.execute(query, {"month": SCORED}).all()
        (state,) = [state for state in month_states(settings) if state.month == SCORED]
    truth = pd.read_csv(HOME / "truth" / f"{SCORED:%Y-%m}.csv", dtype={"line": str})
    lines = pd.DataFrame(rows).merge(truth, on="line")
    _print_households(lines)
    print(f"\nLines that kept last month's household ID: {state.ids_kept:.1%}")
    _print_income(lines[~lines.banked])
    print(NEXT_STEPS.format(*lines.line[lines.household_id.duplicated(keep=False)][:2]))


def _print_households(lines: pd.DataFrame) -> None:
    print(f"\nHouseholds in {SCORED:%Y-%m}, against the generated truth ({len(lines):,} lines)\n")
    found = {"hearthline": lines.household_id, "billing account": lines.account}
    scores = {name: pair_scores(groups, lines.household) for name, groups in found.items()}
    print_table(
        ["", "precision", "recall", "F1", "exact households", "of", "misplaced lines"],
        [
            [name, *map(rounded, (s.precision, s.recall, s.f1)), s.exact, s.households, s.misplaced]
            for name, s in scores.items()
        ],
    )


def _print_income(unbanked: pd.DataFrame) -> None:
    high = (unbanked.income >= unbanked.income_cut).to_numpy()
    # A line with no score gets the method's prior.
    ours = auc(high, unbanked.p_high.fillna(0.5).to_numpy())
    bayes = auc(high, unbanked.p_lower.fillna(0.05).to_numpy())
    print(f"Income AUC on unbanked lines: {ours:.3f} (the Bayesian method: {bayes:.3f})")


if __name__ == "__main__":
    use_demo_home()
    wants_ui = sys.argv[1:] == ["up"]
    try:
        if not (wants_ui and (HOME / "postgres").is_dir()):
            demo()
        if wants_ui:
            up()
    except Refusal as refusal:
        sys.exit(f"hearthline: {refusal}")
