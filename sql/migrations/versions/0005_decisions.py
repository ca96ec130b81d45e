"""What operators and analysts decide with: states, areas, typed columns and trials."""

from hearthline.warehouse.migrations import run_script

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for part in ("states", "storage", "areas", "campaigns", "trial"):
        run_script(f"0005_{part}.sql")
