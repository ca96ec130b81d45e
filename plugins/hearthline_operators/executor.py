"""The executor of `hearthline up`, which lets the scheduler start a task as the one before ends.

Airflow's scheduler sleeps for a second between loops, which delays every task by half a second.
A shorter sleep is no remedy: a loop takes about a tenth of a second, so it would keep a core busy.
Here the scheduler's own sleep is set to zero, and the executor waits instead, until a task ends.
"""

import time
from typing import Any

from airflow.executors.local_executor import LocalExecutor

# A new run or a cleared task is noticed this late. The first is Airflow's default sleep. While a
# task runs, a loop each second would take a tenth of a core from it.
IDLE_WAIT_S, BUSY_WAIT_S = 1.0, 4.0
POLL_S = 0.01
# A skip or a failure moves down the DAG by one task in each loop, and the DAG is 14 tasks long.
LOOPS_WITHOUT_WAITING = 15


class LowLatencyExecutor(LocalExecutor):
    """Use it with `[scheduler] scheduler_idle_sleep_time = 0`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.unfinished: set[Any] = set()
        self.loops_since_last_end = LOOPS_WITHOUT_WAITING

    def heartbeat(self) -> None:
        """The scheduler calls this once in each loop, and then empties `event_buffer`."""
        self.unfinished.update(self.queued_tasks)
        super().heartbeat()
        if self.unfinished or self.loops_since_last_end >= LOOPS_WITHOUT_WAITING:
            deadline = time.monotonic() + (BUSY_WAIT_S if self.unfinished else IDLE_WAIT_S)
            while not self.event_buffer and time.monotonic() < deadline:
                time.sleep(POLL_S)
                self.sync()
        self.unfinished.difference_update(self.event_buffer)
        self.loops_since_last_end = 0 if self.event_buffer else self.loops_since_last_end + 1
