"""What the tests of a running Airflow share: a tiny city, patience, and the REST API."""

import socket
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
import psutil

from hearthline.simulate import CITIES, write_city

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
        time.sleep(1)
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


class Api:
    def __init__(self, url, password):
        login = {"username": "admin", "password": password}
        token = httpx.post(f"{url}/auth/token", json=login, timeout=PATIENCE_S).json()
        self.url = url
        self.headers = {"Authorization": f"Bearer {token['access_token']}"}

    def get(self, path):
        return httpx.get(self.url + path, headers=self.headers, timeout=PATIENCE_S)

    def ask(self, path, body=None, method="POST"):
        method, url = "GET" if body is None else method, f"{self.url}/api/v2{path}"
        answer = httpx.request(method, url, json=body, headers=self.headers, timeout=PATIENCE_S)
        assert answer.is_success, answer.text
        return answer.json()

    def trigger(self, dag=MONTHLY, logical_date=None, **conf):
        run = self.ask(f"{dag}/dagRuns", {"logical_date": logical_date, "conf": conf})
        return f"{dag}/dagRuns/{run['dag_run_id']}"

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
