"""The child process of `hearthline run`: executes the monthly DAG with no scheduler.

Progress goes to standard output, and Airflow's chatter to standard error. If a month ends up
unpublished, the cause and remedy go to the file that the request names.
"""

import gc
import json
import logging
import os
import sys
from datetime import date, timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TextIO

from hearthline.errors import Refusal
from hearthline.months import parse_month
from hearthline.settings import load_settings

log = logging.getLogger("hearthline")


class Runner:
    def __init__(self, terminal: TextIO) -> None:
        from hearthline_operators import shortcuts  # Airflow, once its output is diverted

        self.settings = load_settings()
        self.dag = resolve_name("hearthline_dags.monthly:dag")
        for task in self.dag.tasks:
            task.retry_delay = timedelta(seconds=1)
        shortcuts.serve_one_api_version()
        shortcuts.spread_endings_at_once(self.dag)
        self.refusal = ""
        self.terminal = terminal
        progress = logging.StreamHandler(terminal)
        progress.setFormatter(logging.Formatter("  %(message)s"))
        progress.addFilter(self._hold_back_refusals)
        log.addHandler(progress)
        log.setLevel(logging.INFO)

    def run(self, months: list[date], form: dict[str, Any]) -> list[str]:
        """Run the months up to the first failure, then those they wake. Return what is amiss."""
        from hearthline.steps.outcome import unpublished
        from hearthline.steps.wake_next_month import next_wake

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
        causes = (found or unpublished(self.settings, month) for month, found in failures.items())
        return [cause for cause in causes if cause]

    def _run_month(self, month: date, form: dict[str, Any]) -> str | None:
        print(f"{month:%Y-%m}" + (" (woken)" if "woken" in form else ""), file=self.terminal)
        self.refusal = ""
        # Airflow holds back a logical date in the future, so the month goes in the form.
        run = self.dag.test(run_conf={"month": f"{month:%Y-%m}", **form})
        if run.state == "success":
            return None
        return self.refusal or self._fault(month)

    def _fault(self, month: date) -> str:
        from hearthline.steps.outcome import unpublished

        return unpublished(self.settings, month) or f"A task of {month:%Y-%m} failed. Run it again."

    def _hold_back_refusals(self, record: logging.LogRecord) -> bool:
        """A refusal is shown once, as the last lines."""
        if record.name == "hearthline.tasks" and record.levelno == logging.ERROR:
            self.refusal = record.getMessage()
            return False
        return True


def main() -> None:
    request = json.loads(sys.argv[1])
    terminal = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1, errors="replace")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    gc.set_threshold(100_000)  # imports make millions of objects, and next to no garbage
    try:
        runner = Runner(terminal)
        causes = runner.run([parse_month(month) for month in request["months"]], request["form"])
    except Refusal as refusal:
        causes = [str(refusal)]
    except Exception as error:
        from hearthline.steps.outcome import describe

        causes = [describe(error)]
    Path(request["verdict"]).write_text("\n".join(causes))
    sys.stdout.flush()
    os._exit(1 if causes else 0)  # tearing down these libraries takes a second


if __name__ == "__main__":
    main()
