"""A delivery's profile becomes rows, and an acceptance covers one finding."""

from hearthline.warehouse.migrations import run_script

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    run_script("0004_checks.sql")
