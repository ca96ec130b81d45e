"""What the tests of a running Airflow share: a tiny city, patience, and the REST API."""

import os
import signal
import socket
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import psutil

from hearthline.lifecycle.task import STORED_DATA
from hearthline.simulate import CITIES, write_city
from hearthline.warehouse.connection import advisory_lock, connect, month_order_lock

HEARTHLINE = str(Path(sys.executable).with_name("hearthline"))
MONTHLY = "/dags/hearthline_monthly"
PATIENCE_S = 600


def write_inbox(folder, months):
    write_city(folder, replace(CITIES["tidy"], homes=200), months[0], len(months), lambda: None)
    return folder / "inbox"


def until(found):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := found()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.5)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(processes):
    """The network addresses on which these processes and their descendants listen."""
    found = set()
    for parent in map(psutil.Process, processes):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                found |= {tuple(c.laddr) for c in process.net_connections() if c.status == "LISTEN"}
    return found


def path_of(run):
    return f"/dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}"


class Api:
    """Airflow's REST API, logged in. A `run` is the run's path there."""

    def __init__(self, url, password):
        self.url = url
        # One client, since each loads the certificate authorities. It keeps no connection, which
        # the server might close just as it is used.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.client = httpx.Client(base_url=url, timeout=PATIENCE_S, limits=limits)
        login = self.client.post("/auth/token", json={"username": "admin", "password": password})
        self.client.headers["Authorization"] = f"Bearer {login.json()['access_token']}"

    def get(self, path):
        return self.client.get(path)

    def ask(self, path, body=None, method="POST"):
        answer = self.client.request("GET" if body is None else method, f"/api/v2{path}", json=body)
        assert answer.is_success, answer.text
        return answer.json()

    def trigger(self, dag=MONTHLY, logical_date=None, **conf):
        run = self.ask(f"{dag}/dagRuns", {"logical_date": logical_date, "conf": conf})
        return path_of(run)

    def backfill(self, months, at_once):
        dates = {"from_date": f"{months[0]}T00:00Z", "to_date": f"{months[-1]}T00:00Z"}
        self.ask(
            "/backfills", {"dag_id": "hearthline_monthly", "max_active_runs": at_once, **dates}
        )

    def runs(self, kind=None):
        found = self.ask(f"{MONTHLY}/dagRuns?order_by=id&limit=100")["dag_runs"]
        return [run for run in found if kind in (None, run["run_type"])]

    def ending(self, run):
        return until(lambda: {self.ask(run)["state"]} & {"success", "failed"}).pop()

    def settle(self):
        """Wait for every run but a scheduled one, and so for the runs that they wake."""
        until(
            lambda: all(
                run["state"] in ("success", "failed") or run["run_type"] == "scheduled"
                for run in self.runs()
            )
        )

    def tasks(self, run):
        found = self.ask(f"{run}/taskInstances?limit=100")["task_instances"]
        return {task["task_id"]: task for task in found}

    def running(self, run, task):
        """Wait until the task is running, and return it."""
        path = f"{run}/taskInstances?task_id={task}&state=running"
        return until(lambda: self.ask(path)["task_instances"])[0]

    def log(self, run, task):
        return str(self.ask(f"{run}/taskInstances/{task}/logs/1")["content"])


@contextmanager
def load_held(settings):
    """Every `load` task keeps running, and does nothing, until this ends."""
    with connect(settings) as blocker:
        advisory_lock(blocker, STORED_DATA)
        yield blocker


def kill_on_last_try(api, settings, metadata, month):
    """Run the month and kill its `load`, which has no retry left. Return the run."""
    with load_held(settings) as blocker:
        with month_order_lock(blocker):  # which keeps `open_month` waiting
            run = api.trigger(month=f"{month:%Y-%m}")
            metadata.execute(
                "UPDATE task_instance SET max_tries = 0 WHERE task_id = 'load' AND run_id = %s",
                [run.rpartition("/")[2]],
            )
        os.kill(api.running(run, "load")["pid"], signal.SIGKILL)
        api.ending(run)
    return run
