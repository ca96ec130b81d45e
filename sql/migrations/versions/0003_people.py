"""Persons, sites, the household figures that need no labels, and views that hide opt-outs."""

from hearthline.warehouse.migrations import run_script

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    run_script("0003_people.sql")
    run_script("0003_opt_outs.sql")
