"""Run months through the DAG in a child process, on a throwaway metadata database."""

import json
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from hearthline.errors import Refusal
from hearthline.local import processes
from hearthline.local.airflow import PYTHON, environment, exported, log_folder, metadata_template
from hearthline.months import parse_month
from hearthline.settings import Settings

# The files in which the child leaves its last words, and the task that it is running.
VERDICT = "verdict"
UNDER_WAY = "under-way"


def run_months(settings: Settings, months: list[date], form: dict[str, object]) -> None:
    """Run each month with these values in the trigger form, or refuse with the cause."""
    log = log_folder(settings) / f"run-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}.log"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="hearthline-")))
        shutil.copy(metadata_template(), folder)
        # Airflow swallows SIGTERM and turns Ctrl-C into a retry, so it runs apart, to be killed.
        # It takes seconds to import, so it starts before Postgres, and then reads its request.
        ours, theirs = map(stack.enter_context, socket.socketpair())
        child = processes.start(
            [*PYTHON, "hearthline_operators.runner", str(folder), str(theirs.fileno())],
            env=environment(folder),
            stderr=stack.enter_context(log.open("w")),
            pass_fds=[theirs.fileno()],
        )
        stack.callback(processes.kill, child)
        settings = stack.enter_context(_ready_warehouse(settings))
        request = {
            "months": [f"{month:%Y-%m}" for month in months],
            "form": form,
            "environment": exported(settings),
            "log": str(log),
        }
        ours.sendall(json.dumps(request).encode())
        ours.close()
        try:
            if child.wait() == 0:
                return
            ending = f"The run was killed, perhaps for lack of memory; see the end of {log}."
        except KeyboardInterrupt:
            ending = "The run was stopped."
        processes.kill(child)
        if (folder / VERDICT).exists():
            ending = (folder / VERDICT).read_text()
        else:
            _record_cut(settings, folder / UNDER_WAY)
            ending += " No month is half published. Run the same command again."
        raise Refusal(_full_home(settings) or ending)


@contextmanager
def _ready_warehouse(settings: Settings) -> Iterator[Settings]:
    """Start and migrate the warehouse, or refuse one that is out of reach before any task runs."""
    from hearthline.local.postgres import warehouse
    from hearthline.warehouse.connection import connect

    with warehouse(settings) as running:
        with connect(running):
            pass
        yield running


def _full_home(settings: Settings) -> str | None:
    """A child that can't write its log, or whose Postgres has stopped, can't name the cause."""
    from hearthline.lifecycle.causes import full_disk

    return full_disk(None, settings.home)


def _record_cut(settings: Settings, under_way: Path) -> None:
    """Or the month would be shown as running, and later months would wait for it."""
    from hearthline.lifecycle.outcome import record_failure

    if under_way.exists():
        month, build, task = json.loads(under_way.read_text())
        record_failure(settings, parse_month(month), build, task, None)
