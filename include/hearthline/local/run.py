"""Run months through the DAG in a child process, on a throwaway metadata database."""

import json
import os
import shutil
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from hearthline.errors import Refusal
from hearthline.local import processes
from hearthline.local.airflow import PYTHON, environment, exported, log_folder, metadata_template
from hearthline.settings import Settings


def run_months(settings: Settings, months: list[date], accept: list[str], reason: str) -> None:
    """Return if all the months end up published, and refuse with the cause otherwise."""
    log = log_folder(settings) / f"run-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}.log"
    with TemporaryDirectory(prefix="hearthline-") as folder, log.open("w") as chatter:
        shutil.copy(metadata_template(), folder)
        verdict_file = Path(folder) / "verdict"
        verdict_file.touch()
        request = {
            "verdict": str(verdict_file),
            "months": [f"{month:%Y-%m}" for month in months],
            "form": {"accept": accept, "reason": reason},
        }
        # Airflow swallows SIGTERM and turns Ctrl-C into a retry, so it runs apart, to be killed.
        child = processes.start(
            [*PYTHON, "hearthline_operators.runner", json.dumps(request)],
            env=environment(Path(folder)) | exported(settings),
            stderr=chatter,
        )
        try:
            status = child.wait()
        finally:
            processes.kill(child)
        verdict = verdict_file.read_text()
    if status:
        raise Refusal(
            verdict
            or f"The run was cut short (status {status}), perhaps for lack of memory. No month is "
            f"half published. Look at the end of {log}, and run the same command again."
        )
