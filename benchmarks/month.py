"""A whole month through `hearthline run`, beside baseline.sql on the same files and server.

    python -m benchmarks.month FOLDER [--city NAME] [--homes N] [--months N] [--commands] ...

FOLDER keeps the generated city and the earlier months' warehouse, for the next time.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import sqlalchemy as sa

from hearthline.local.postgres import bin_dir, warehouse
from hearthline.months import add_months
from hearthline.settings import PREFIX, Settings
from hearthline.warehouse.connection import Postgres, connect, libpq_url

HERE = Path(__file__).parent
FIRST = date(2026, 1, 1)
STAGES = {
    "loading and summarising": ("open_month", "load", "reduce"),
    "checks": ("validate", "validate_results"),
    "the window's graph": ("build_graph",),
    "sites, persons, households": ("detect_households",),
    "IDs and household tables": ("carry_ids",),
    "income and its tables": ("infer_income",),
    "report and publishing": ("report", "publish"),
}
USER_SUITES = {
    "subscribers": [
        {"type": "expect_column_values_to_be_unique", "kwargs": {"column": "line"}},
        {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "broadband"}},
    ],
    "cdr": [
        {
            "type": "expect_column_values_to_be_between",
            "kwargs": {"column": "duration_s", "max_value": 86_400},
        }
    ],
}
BASELINE_TABLES = "cdr, locations, calls, pairs, nights"
DATABASE_SIZE = sa.select(sa.func.pg_database_size(sa.func.current_database()))
NEWEST_EVENTS = sa.text("""
    SELECT sum(rows_read) FROM hearthline.files
    WHERE delivery_id = (SELECT max(id) FROM hearthline.deliveries) AND feed IN ('cdr', 'locations')
""")


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gb: float  # of the largest process, Postgres aside
    output: str


def timed(*command: object, cwd: Path | None = None) -> Timed:
    started = time.monotonic()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, cwd=cwd)
    assert child.stdout
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{output}\nThe command failed: {command[1]}")
    return Timed(time.monotonic() - started, usage.ru_maxrss * 1024 / 1e9, output)


def hearthline(*arguments: object) -> Timed:
    return timed(Path(sys.executable).with_name("hearthline"), *arguments)


def baseline(settings: Settings, pg: Postgres, folder: Path) -> tuple[float, int]:
    """Its seconds and its bytes on disk."""
    psql = [bin_dir() / "psql", libpq_url(settings), "-qv", "ON_ERROR_STOP=1"]
    seconds = timed(*psql, "-f", HERE / "baseline.sql", cwd=folder).seconds
    size = pg.scalar(
        sa.text("SELECT sum(pg_total_relation_size(n)) FROM string_to_table(:names, ', ') AS n"),
        {"names": BASELINE_TABLES},
    )
    pg.exec_driver_sql(f"DROP TABLE {BASELINE_TABLES}")
    pg.exec_driver_sql("CHECKPOINT")
    return seconds, int(size)


def print_month(run: Timed, plain: float | None) -> None:
    tasks: dict[str, float] = defaultdict(float)
    for name, seconds in re.findall(r"^  (\w+)[ \d]* ([\d.]+) s$", run.output, re.MULTILINE):
        tasks[name] += float(seconds)
    stages = {stage: sum(tasks[name] for name in names) for stage, names in STAGES.items()}
    for stage, seconds in {**stages, "the whole command": run.seconds}.items():
        print(
            f"{stage:28}{seconds:7.1f} s" + (f"{seconds / plain:7.2f} of baseline" if plain else "")
        )
    print(f"{'peak memory':28}{run.peak_gb:7.1f} GB")


def print_queries(pg: Postgres) -> None:
    line, home = pg.exec_driver_sql(
        "SELECT head_line, household_id FROM analytics.households LIMIT 1"
    ).one()
    queries = {
        "one line's history": f"SELECT * FROM analytics.household_members WHERE line = '{line}'",
        "one home's history": f"SELECT * FROM analytics.households WHERE household_id = '{home}'",
    } | {path.name: path.read_text() for path in sorted(HERE.parent.glob("sql/examples/*.sql"))}
    for name, query in queries.items():
        started = time.monotonic()
        pg.exec_driver_sql(query, execution_options={"no_parameters": True}).all()
        print(f"{name:36}{time.monotonic() - started:8.3f} s")


def print_commands(pg: Postgres, month: str, settings: Settings) -> None:
    def show(label: str, *arguments: object) -> None:
        print(f"{label:36}{hearthline(*arguments).seconds:8.1f} s", flush=True)

    a, b = pg.exec_driver_sql("SELECT line_a, line_b FROM analytics.household_ties LIMIT 1").one()
    show("--help", "--help")
    show("status", "status")
    show("report", "report", month, "--out", os.devnull)
    show("explain LINE", "explain", a)
    show("explain LINE LINE", "explain", a, b)
    show("export", "export", a, "--out", settings.home / "export.json")
    show("erase", "erase", a)
    show("index", "index")
    show("export, indexed", "export", b, "--out", settings.home / "export-indexed.json")
    show("erase, indexed", "erase", b)
    show("try", "try", month, "--set", "households.min_probability=0.6")
    show("check", "check", month)
    settings.suites_folder.mkdir()
    for table, expectations in USER_SUITES.items():
        suite = {"name": table, "expectations": expectations}
        (settings.suites_folder / f"{table}.json").write_text(json.dumps(suite))
    show("check, with a user's suites", "check", month)
    show("compare", "compare", month)


def city_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--city", default="national")
    parser.add_argument("--homes", type=int, default=1_000_000)
    parser.add_argument("--call-multiplier", type=float, default=1)
    parser.add_argument("--months", type=int, default=3, help="the last of which is timed")
    parser.add_argument("--files", type=int, default=1, help="more than one skips the baseline")
    return parser


def prepare_inbox(asked: argparse.Namespace) -> Path:
    """Generate the city unless FOLDER has it, and point the settings at it."""
    inbox = asked.folder / "inbox"
    os.environ.pop(f"{PREFIX}DATABASE_URL", None)
    os.environ |= {f"{PREFIX}INBOX": str(inbox), f"{PREFIX}PASS_THROUGH": '["broadband"]'}
    if not inbox.exists():
        hearthline(
            "simulate", asked.folder, "--city", asked.city, "--homes", asked.homes,
            "--months", asked.months, "--call-multiplier", asked.call_multiplier,
            "--files", asked.files,
        )  # fmt: skip
    return inbox


def prepare_home(asked: argparse.Namespace) -> str:
    """Point the settings at a home in which all months but the last are published. Return that."""
    before, home = asked.folder / "before", asked.folder / "home"
    if not before.exists():
        before.mkdir()
        if asked.months > 1:
            last = add_months(FIRST, asked.months - 2)
            hearthline("run", f"{FIRST:%Y-%m}", f"{last:%Y-%m}", "--home", before)
    shutil.rmtree(home, ignore_errors=True)
    timed("cp", "-a", before, home)
    os.sync()
    os.environ[f"{PREFIX}HOME"] = str(home)
    return f"{add_months(FIRST, asked.months - 1):%Y-%m}"


def main() -> None:
    parser = city_options(__doc__)
    parser.add_argument("--commands", action="store_true", help="time the other commands too")
    asked = parser.parse_args()
    inbox, month = prepare_inbox(asked), prepare_home(asked)
    with warehouse(Settings()) as settings, connect(settings) as pg:
        plain, size = baseline(settings, pg, inbox / month) if asked.files == 1 else (None, 0)
        size_before = pg.scalar(DATABASE_SIZE)
        run = hearthline("run", month)
        rows, stored = pg.scalar(NEWEST_EVENTS), pg.scalar(DATABASE_SIZE) - size_before
        print(f"{month}: {rows:,} events")
        if plain:
            print(f"{'baseline.sql':28}{plain:7.1f} s")
            print(f"{'the month on disk':28}{stored / 1e9:7.2f} GB{stored / size:6.2f} of baseline")
        print_month(run, plain)
        if asked.commands:
            print_queries(pg)
            print_commands(pg, month, settings)


if __name__ == "__main__":
    main()
