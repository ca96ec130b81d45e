"""Persons, sites, and the household figures that need no labels."""

from hearthline.warehouse.migrations import run_script

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    run_script("0003_people.sql")
