"""The first schema."""

from hearthline.warehouse.migrations import run_script

revision = "0001"
down_revision = None


def upgrade() -> None:
    for script in ("0001_months.sql", "0001_results.sql", "0001_analytics.sql"):
        run_script(script)
