"""The child process of `hearthline run`: executes the monthly DAG with no scheduler.

Progress goes to standard output, and Airflow's chatter to standard error. If a month ends up
unpublished, the cause and remedy go to a file in the parent's folder.
"""

import gc
import json
import logging
import os
import sys
import traceback
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TextIO

from hearthline.errors import Refusal
from hearthline.local.run import UNDER_WAY, VERDICT
from hearthline.months import parse_month
from hearthline.settings import load_settings

log = logging.getLogger("hearthline")


class Runner:
    def __init__(self, dag: Any, terminal: TextIO, folder: Path, chatter: str) -> None:
        self.settings = load_settings()
        self.dag = dag
        self.dag.on_failure_callback = None  # here a killed task is for the parent to record
        for task in self.dag.tasks:
            task.retry_delay = timedelta(seconds=1)
            task.on_execute_callback = [self._note_task, self._attend]
            if not task.is_setup:
                # A skip or a failure would otherwise move down the chain at one task a second.
                task.set_downstream(list(task.get_flat_relatives(upstream=False)))
        self.refusal = self.fault = ""
        self.files: dict[date, str] = {}  # a digest of what each month's own run loaded
        self.attending = ExitStack()
        self.terminal = terminal
        self.under_way = folder / UNDER_WAY
        self.chatter = chatter
        progress = logging.StreamHandler(terminal)
        progress.setFormatter(logging.Formatter("  %(message)s"))
        progress.addFilter(self._hold_back_refusals)
        log.addHandler(progress)
        log.setLevel(logging.INFO)

    def run(self, months: list[date], form: dict[str, Any]) -> list[str]:
        """Run the months up to the first failure, then those they wake. Return what is amiss."""
        from hearthline.lifecycle.outcome import unpublished
        from hearthline.tasks.wake_next_month import next_wake
        from hearthline_operators.form import TRY

        if form.get(TRY):  # a trial wakes nothing, and says nothing of the month's state
            return [cause for month in months if (cause := self._run_month(month, form))]
        failures: dict[date, str | None] = {}
        for month in months:
            failures[month] = self._run_month(month, form)
            if failures[month]:
                break
        woken = set()
        while (wake := next_wake(self.settings)) and (wake.month, wake.token) not in woken:
            woken.add((wake.month, wake.token))
            failure = self._run_month(wake.month, {"woken": True})
            failures[wake.month] = failures.get(wake.month) or failure
            if failure:
                break
        causes = (
            found or unpublished(self.settings, month, self.files.get(month))
            for month, found in failures.items()
        )
        return [cause for cause in causes if cause]

    def _run_month(self, month: date, form: dict[str, Any]) -> str | None:
        from hearthline_operators.form import FROM_TERMINAL

        print(f"{month:%Y-%m}" + (" (woken)" if "woken" in form else ""), file=self.terminal)
        self.refusal = self.fault = ""
        # Airflow holds back a logical date in the future, so the month goes in the form.
        run = self.dag.test(run_conf={"month": f"{month:%Y-%m}", FROM_TERMINAL: True, **form})
        self.under_way.unlink(missing_ok=True)
        if run.state == "success":
            return None
        return self.refusal or self._fault(month)

    def _fault(self, month: date) -> str:
        """From the log and not the warehouse, which can't record a fault when its disk is full."""
        cause = self.fault or "A task failed. Run the month again."
        return f"{month:%Y-%m}: {cause} The tasks' log is {self.chatter}."

    def _note_task(self, context: Any) -> None:
        """Tell the parent what to mark as failed if this process is killed."""
        if isinstance(build := getattr(context["task"], "build", None), dict):
            if not context["dag_run"].conf.get("woken"):
                self.files[parse_month(build["month"])] = build["files"]
            draft = self.under_way.with_suffix(".draft")
            draft.write_text(json.dumps([build["month"], build["id"], context["ti"].task_id]))
            draft.replace(self.under_way)

    def _attend(self, context: Any) -> None:
        """Let others see at once if this process dies, even between tasks and with its parent.

        The connection is new for each task, since Postgres may have restarted meanwhile.
        """
        from hearthline.lifecycle.liveness import attend
        from hearthline.warehouse.connection import connect
        from hearthline_operators.base import run_name

        with self.attending.pop_all():
            pg = self.attending.enter_context(connect(self.settings))
            attend(pg, run_name(context), "hearthline run")

    def _hold_back_refusals(self, record: logging.LogRecord) -> bool:
        """A refusal is shown once, as the last lines."""
        if record.name == "hearthline.tasks" and record.levelno == logging.ERROR:
            self.refusal = record.getMessage()
            return False
        if record.name == "hearthline.tasks" and record.levelno == logging.WARNING:
            self.fault = record.getMessage()
        return True


def main() -> None:
    folder = Path(sys.argv[1])
    terminal = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1, errors="replace")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    gc.set_threshold(100_000)  # imports make millions of objects, and next to no garbage
    dag = resolve_name("hearthline_dags.monthly:dag")  # Airflow, now that its output is diverted
    with os.fdopen(int(sys.argv[2])) as parent:
        request = json.load(parent)
    os.environ.update(request["environment"])
    try:
        runner = Runner(dag, terminal, folder, request["log"])
        causes = runner.run([parse_month(month) for month in request["months"]], request["form"])
    except Refusal as refusal:
        causes = [str(refusal)]
    except Exception as error:
        from hearthline.lifecycle.causes import describe

        traceback.print_tb(error.__traceback__)
        causes = [f"{describe(error)} The log is {request['log']}."]
    (folder / VERDICT).write_text("\n".join(causes))
    sys.stdout.flush()
    os._exit(1 if causes else 0)  # tearing down these libraries takes a second


if __name__ == "__main__":
    main()
