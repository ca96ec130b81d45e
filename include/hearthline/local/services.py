"""Start and stop the services of `hearthline up`: Airflow's scheduler, DAG processor and UI.

They are child processes of the command, and listen only on 127.0.0.1.
"""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from typing import Any

import psycopg2

from hearthline.errors import Refusal
from hearthline.local import processes
from hearthline.local.airflow import PYTHON, environment, exported, log_folder
from hearthline.local.locks import holding, is_held
from hearthline.local.ports import HOST, first_free
from hearthline.local.postgres import embedded
from hearthline.local.private_files import stored_secrets
from hearthline.settings import Settings

START_PATIENCE_S = 600
STOP_PATIENCE_S = 3
DAGS = 2
HEAVY_TASKS = 2  # at once; each of them can keep several cores busy


class Services:
    """The processes of one Airflow. Its metadata database is in the home's embedded Postgres."""

    def __init__(self, settings: Settings, port: int, stack: ExitStack) -> None:
        self.started = datetime.now(UTC)
        self.port = port
        self.url = f"http://{HOST}:{port}"
        self.logs = log_folder(settings)
        self.children: dict[str, subprocess.Popen[str]] = {}
        folder = settings.home / "airflow"
        folder.mkdir(mode=0o700, exist_ok=True)
        if is_held(folder / "up.lock"):
            raise Refusal(f"`hearthline up` is running already in {settings.home}. Use that one.")
        stack.enter_context(holding(folder / "up.lock"))
        first_free(range(port, port + 1), "--port")
        metadata = _metadata_database(stack.enter_context(embedded(settings.home)))
        stack.callback(self.stop)
        keys = stored_secrets(folder / "keys.json", "fernet", "jwt", "api")
        self.password = stored_secrets(folder / "passwords.json", "admin")["admin"]
        links = settings.alerts.model_dump(exclude_unset=True).get("base_url", self.url)
        self.environment = environment(
            folder,
            api__base_url=self.url,
            api__host=HOST,
            api__port=port,
            api__secret_key=keys["api"],
            api_auth__jwt_algorithm="HS256",
            api_auth__jwt_secret=keys["jwt"],
            core__dags_are_paused_at_creation=False,
            core__executor="hearthline_operators.executor.LowLatencyExecutor",
            core__fernet_key=keys["fernet"],
            core__parallelism=HEAVY_TASKS + 1,
            core__simple_auth_manager_passwords_file=folder / "passwords.json",
            dag_processor__min_file_process_interval=3600,  # a file that changes is parsed at once
            database__sql_alchemy_conn=metadata.replace("://", "+psycopg2://", 1),
            logging__base_log_folder=self.logs / "tasks",
            logging__dag_processor_child_process_log_directory=self.logs / "parsing",
            scheduler__scheduler_idle_sleep_time=0,  # the executor waits instead
            scheduler__task_instance_heartbeat_timeout=120,
            # Airflow often notices a task's exit only at its next heartbeat, by default in 5 s.
            workers__min_heartbeat_interval=1,
            workers__max_failed_heartbeats=15,  # as long an outage as the default 3 of 5 s
        )
        self.environment |= exported(settings) | {"HEARTHLINE_ALERTS__BASE_URL": links}

    def start(self) -> None:
        self.run_to_end("db", "migrate")
        self.launch("api-server")
        self.launch("dag-processor")
        # Tasks report to the API, so it comes before the scheduler.
        self.wait_until(self._create_pool)
        self.launch("scheduler", "--skip-serve-logs")
        # The tasks' API takes seconds to answer its first request, which should not be a task's.
        self.wait_until(lambda: bool(self._ask("/execution/health")))
        self.wait_until(self._can_schedule)

    def launch(self, name: str, *arguments: str) -> None:
        command = [*PYTHON, "hearthline_operators.airflow_command", name, *arguments]
        with (self.logs / f"{name}.log").open("w") as log:
            self.children[name] = processes.start(
                command, env=self.environment, stdout=log, stderr=log
            )

    def run_to_end(self, name: str, *arguments: str) -> None:
        self.launch(name, *arguments)
        if self.children[name].wait():
            self._check()
        processes.kill(self.children.pop(name))

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_PATIENCE_S
        while not ready():
            self._check()
            if time.monotonic() > deadline:
                raise Refusal(f"Airflow did not get ready. Mend the fault shown in {self.logs}.")
            time.sleep(0.5)

    def watch(self) -> None:
        """Block for as long as all the services run, and raise a `Refusal` if one ends."""
        while True:
            self._check()
            time.sleep(1)

    def stop(self) -> None:
        while self.children:
            processes.kill(self.children.popitem()[1], STOP_PATIENCE_S)

    def _check(self) -> None:
        for name, child in self.children.items():
            if child.poll() is not None:
                raise Refusal(
                    f"Airflow's {name} process ended. Mend the fault shown at the end of "
                    f"{self.logs / name}.log, and start again."
                )

    def _log_in(self) -> str:
        login = self._ask("/auth/token", {"username": "admin", "password": self.password})
        return login.get("access_token", "")

    def _create_pool(self) -> bool:
        """Whether the pool is there. One that exists keeps the slots that its user gave it."""
        token = self._log_in()
        pool = {"name": "hearthline", "slots": HEAVY_TASKS, "description": "Heavy tasks"}
        self._ask("/api/v2/pools", pool, token)
        return bool(self._ask("/api/v2/pools/hearthline", token=token))

    def _can_schedule(self) -> bool:
        """Whether the scheduler has been heard from, and our DAGs parsed, since this start."""
        scheduler = self._ask("/api/v2/monitor/health").get("scheduler", {})
        dags = self._ask("/api/v2/dags", token=self._log_in()).get("dags", [])
        times = [scheduler.get("latest_scheduler_heartbeat")]
        times += [dag["last_parsed_time"] for dag in dags]
        return len(dags) == DAGS and all(
            each and datetime.fromisoformat(each) > self.started for each in times
        )

    def _ask(self, path: str, body: object = None, token: str = "") -> dict[str, Any]:
        """The REST API's answer, which is empty until it is ready."""
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as api:
            try:
                content = json.dumps(body) if body else None
                api.request("POST" if body else "GET", path, content, headers)
                answer = api.getresponse()
                return json.load(answer) if answer.status < 300 else {}
            except (OSError, HTTPException):
                return {}


@contextmanager
def airflow_services(settings: Settings, port: int) -> Iterator[Services]:
    with ExitStack() as stack:
        services = Services(settings, port, stack)
        services.start()
        yield services


def _metadata_database(server: str) -> str:
    with closing(psycopg2.connect(server)) as connection:
        connection.autocommit = True
        with suppress(psycopg2.errors.DuplicateDatabase):
            connection.cursor().execute("CREATE DATABASE airflow")
    return server.replace("/hearthline?", "/airflow?")
