"""A month triggered in `hearthline up`, beside baseline.sql on the same files and server.

    python -m benchmarks.scheduler FOLDER [--city NAME] [--homes N] [--months N] ...
    python -m benchmarks.scheduler FOLDER --backfill [--at-once N] ...

FOLDER is prepared as by benchmarks.month, and the two can share one. With `--backfill`, all the
months (twelve by default) are backfilled into an empty warehouse. Times are Airflow's own, from the
request to the end of the last run, so they leave out the start of `hearthline up`.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from benchmarks.month import FIRST, baseline, city_options, prepare_home, prepare_inbox
from hearthline.local.postgres import embedded, warehouse
from hearthline.local.processes import interrupt_on_termination
from hearthline.months import add_months
from hearthline.settings import PREFIX, Settings
from hearthline.warehouse.connection import connect

DAG = "hearthline_monthly"
# A scheduled run, which waits for the month that has just ended, is not part of the work.
OUR_RUNS = "SELECT * FROM dag_run WHERE run_type <> 'scheduled'"
PROGRESS = f"""
    SELECT count(*) > 0 AND every(state IN ('success', 'failed')), max(end_date), count(*)
    FROM ({OUR_RUNS}) AS runs
"""
FAILED_TASKS = "SELECT task_id FROM task_instance WHERE state IN ('failed', 'up_for_retry')"
TASKS = f"""
    SELECT task_id, task.start_date, task.end_date
    FROM task_instance AS task JOIN ({OUR_RUNS}) AS runs USING (dag_id, run_id)
    WHERE pid IS NOT NULL ORDER BY 2
"""


@contextmanager
def up(home: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """Run `hearthline up`. Yield a client of its REST API, and its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [str(Path(sys.executable).with_name("hearthline")), "up", "--port", str(port)]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not any("Ctrl-C" in line for line in process.stdout or ()):
                sys.exit("`hearthline up` did not start.")
            print(f"{'starting hearthline up':28}{time.monotonic() - started:7.1f} s", flush=True)
            password = json.loads((home / "airflow" / "passwords.json").read_text())["admin"]
            with closing(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60)) as api:
                login = api.post("/auth/token", json={"username": "admin", "password": password})
                api.headers["Authorization"] = f"Bearer {login.json()['access_token']}"
                yield api, psutil.Process(process.pid)
        finally:
            process.terminate()


def cpu_seconds(command: psutil.Process) -> dict[str, float]:
    """What each of Airflow's services has used so far. Tasks run under the scheduler's workers."""
    used: dict[str, float] = defaultdict(float)
    for service in command.children():
        name = "".join(
            word for word in ("api", "processor", "scheduler") if word in str(service.cmdline())
        )
        used[name] += sum(service.cpu_times()[:4])
        for worker in service.children():
            if worker.status() != psutil.STATUS_ZOMBIE:
                used["tasks" if name == "scheduler" else name] += sum(worker.cpu_times()[:4])
    return used


def measure(home: Path, path: str, request: dict[str, Any], plain: float | None) -> None:
    """Post the request, wait for its runs and those that they wake, and print the times."""
    with (
        up(home) as (api, command),
        embedded(home) as url,
        psycopg.connect(url, dbname="airflow", autocommit=True) as metadata,
    ):
        ask = partial(_rows, metadata)
        while ask("SELECT FROM task_instance WHERE state IN ('queued', 'running')"):
            time.sleep(0.5)
        before, asked_at = cpu_seconds(command), datetime.now(UTC)
        api.post(f"/api/v2{path}", json=request).raise_for_status()
        ended_at, runs = _wait(ask)
        after = cpu_seconds(command)
        tasks = ask(TASKS)
    print(f"{runs} runs of the DAG, with {len(tasks)} runs of tasks")
    print_tasks(tasks, asked_at, ended_at, plain)
    for name, seconds in after.items():
        print(f"{'CPU of ' + name:28}{seconds - before[name]:7.1f} s")


def _rows(metadata: psycopg.Connection, query: str) -> list[Any]:
    return metadata.execute(query).fetchall()


def _wait(ask: Callable[[str], list[Any]]) -> tuple[datetime, int]:
    """When the last run ended, and how many there were. Asking the REST API would slow them."""
    while True:
        ((is_over, ended_at, runs),) = ask(PROGRESS)
        if failed := ask(FAILED_TASKS):
            sys.exit(f"The task {failed[0][0]} failed. Its log is in the home's folder logs/tasks.")
        if is_over:
            return ended_at, runs
        time.sleep(0.5)


def print_tasks(
    tasks: list[tuple[str, datetime, datetime]],
    first: datetime,
    last: datetime,
    plain: float | None,
) -> None:
    """For each task, how long it ran, and how long no task at all was running before it."""
    running: dict[str, float] = defaultdict(float)
    idle: dict[str, float] = defaultdict(float)
    busy_until, own_until = first, dict.fromkeys((name for name, _, _ in tasks), first)
    for name, start, end in tasks:
        idle[name] += max((start - busy_until).total_seconds(), 0)
        # Mapped tasks run side by side, and the time that they share is counted once.
        running[name] += max((end - max(start, own_until[name])).total_seconds(), 0)
        busy_until, own_until[name] = max(busy_until, end), max(own_until[name], end)
    print(f"{'':28}{'running':>9}{'idle before':>13}")
    for name, seconds in running.items():
        print(f"{name:28}{seconds:7.1f} s{idle[name]:11.2f} s")
    whole = (last - first).total_seconds()
    between = sum(idle.values()) + (last - busy_until).total_seconds()
    for name, seconds in {"between tasks": between, "from request to end": whole}.items():
        ratio = f"{seconds / plain:7.2f} of baseline" if plain else ""
        print(f"{name:28}{seconds:7.1f} s{ratio}")


def one_month(asked: argparse.Namespace) -> None:
    inbox, month = prepare_inbox(asked), prepare_home(asked)
    plain = None
    with warehouse(Settings()) as settings:
        if asked.files == 1:
            with connect(settings) as pg:
                plain, _ = baseline(settings, pg, inbox / month)
            print(f"{'baseline.sql':28}{plain:7.1f} s", flush=True)
        request = {"logical_date": None, "conf": {"month": month}}
        measure(settings.home, f"/dags/{DAG}/dagRuns", request, plain)
        require_published(settings, asked.months)


def backfill(asked: argparse.Namespace) -> None:
    prepare_inbox(asked)
    home = asked.folder / "backfill"
    shutil.rmtree(home, ignore_errors=True)
    (home / "airflow").mkdir(parents=True)
    # Or a scheduled run could take one of the months before the clock starts.
    (home / "airflow" / "airflow.cfg").write_text("[scheduler]\nuse_job_schedule = False\n")
    os.environ[f"{PREFIX}HOME"] = str(home)
    request = {
        "dag_id": DAG,
        "from_date": f"{FIRST}T00:00Z",
        "to_date": f"{add_months(FIRST, asked.months - 1)}T00:00Z",
        "max_active_runs": asked.at_once,
    }
    with warehouse(Settings()) as settings:
        measure(home, "/backfills", request, None)
        require_published(settings, asked.months)


def require_published(settings: Settings, months: int) -> None:
    """A run that skipped its month is green too, and its time would mean nothing."""
    with connect(settings) as pg:
        published = pg.exec_driver_sql("SELECT count(*) FROM analytics.months").scalar()
    if published != months:
        sys.exit(f"Only {published} of {months} months are published.")


def main() -> None:
    interrupt_on_termination()
    parser = city_options(__doc__)
    parser.add_argument("--backfill", action="store_true", help="time all the months")
    parser.add_argument("--at-once", type=int, default=1, help="the backfill's active runs")
    if parser.parse_args().backfill:
        parser.set_defaults(months=12)
        backfill(parser.parse_args())
    else:
        one_month(parser.parse_args())


if __name__ == "__main__":
    main()
