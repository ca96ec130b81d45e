"""The compose file, checked by docker-compose and then run as processes on loopback."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import textwrap
from base64 import urlsafe_b64encode
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import httpx
import psutil
import psycopg
import pytest

from hearthline.lifecycle.overview import month_states
from hearthline.local import processes
from hearthline.local.postgres import bin_dir, embedded
from tests.deliveries import FEB, JAN, changed, run, tables
from tests.orchestration.receivers import receiving
from tests.orchestration.stack import (
    MONTHLY,
    Api,
    free_port,
    kill_on_last_try,
    listening,
    load_held,
    until,
    write_inbox,
)

ROOT = Path(__file__).parents[2]
TASKS = f"{MONTHLY}/dagRuns/~/taskInstances?limit=100"
SECRETS = {
    name: urlsafe_b64encode(secrets.token_bytes(32)).decode()
    for name in re.findall(r"\$\{(\w+):\?", (ROOT / "docker-compose.yml").read_text())
    if name != "INBOX"
}


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def config(**variables):
    command = [tool("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def compose():
    return json.loads(config(**SECRETS, INBOX="/srv/extracts").stdout)


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name):
    refused = config(**SECRETS | {name: "", "INBOX": "/srv/extracts"})
    assert refused.returncode
    assert f"Set {name}" in refused.stderr


def test_services_are_checked_private_and_durable(compose):
    services = compose["services"]
    assert [name for name, found in services.items() if "healthcheck" not in found] == ["migrate"]
    ports = [port for found in services.values() for port in found.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert services["worker"]["scale"] == 2
    assert set(compose["volumes"]) == {"logs", "postgres", "redis"}
    options = services["worker"]["environment"]
    assert int(options["AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT"]) > 6 * 3600
    assert int(options["AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT"]) > 6 * 3600
    assert "start_interval" not in json.dumps(services)  # which needs Docker 25


@pytest.mark.parametrize(("workers", "slots"), [("", 2), ("5", 5)])
def test_the_pool_has_a_slot_for_each_worker(workers, slots):
    services = json.loads(config(**SECRETS, INBOX="/srv/x", WORKERS=workers).stdout)["services"]
    assert f"pools set hearthline {slots} " in services["migrate"]["command"][-1]


@pytest.fixture(scope="module")
def cluster(compose, new_settings, tmp_path_factory):
    """Each service gets its command and environment, with local paths and addresses.

    Only the first worker gets HEARTHLINE_DATABASE_URL. The others find the warehouse and the alert
    URLs as an existing Airflow does, in its connection and its variable.
    """
    tmp_path = tmp_path_factory.mktemp("compose")
    tool("redis-server")
    inbox = write_inbox(tmp_path / "city", [JAN, FEB])
    api_port, redis_port = free_port(), free_port()
    (tmp_path / "admin").write_text(compose["configs"]["admin"]["content"])
    # The DAGs come the way the manual adds them to an existing Airflow.
    (tmp_path / "dags").mkdir()
    snippet = (ROOT / "docs" / "deployment.md").read_text().split("```python")[1].split("```")[0]
    (tmp_path / "dags" / "hearthline_pipeline.py").write_text(textwrap.dedent(snippet))

    def start(service, name=None):
        home = tmp_path / (name or service)
        home.mkdir()
        places = {
            "$$": "$",
            "@redis:6379": f"@127.0.0.1:{redis_port}",
            "api-server:8080": f"127.0.0.1:{api_port}",
            "@postgres/airflow": f"@/airflow?{socket}",
            "@postgres/hearthline": f"@/warehouse?{socket}",
            "//hearthline:": "//owner:",
            "/opt/airflow": str(home),
            "/run/admin": str(tmp_path / "admin"),
            "/inbox": str(inbox),
            "redis-server": f"redis-server --bind 127.0.0.1 --port {redis_port}",
        }

        def local(text):
            return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

        found = compose["services"][service]
        command = [*map(local, found["command"]), *(["--celery-hostname", name] if name else [])]
        env = {key: value for key, value in os.environ.items() if "AIRFLOW" not in key}
        env |= {key: local(value) for key, value in found["environment"].items() if value}
        env |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(api_port),
            "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / "dags"),
            "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
            "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
            "HEARTHLINE_HOME": str(home),
            "HEARTHLINE_SHARDS": "2",
        }
        if name != "first":
            env.pop("HEARTHLINE_DATABASE_URL", None)
        with (home / "output.log").open("w") as log:
            child = processes.start(command, env=env, cwd=home, stdout=log, stderr=log)
        stack.callback(processes.kill, child)
        return child

    def answers():
        try:
            return httpx.get(f"http://127.0.0.1:{api_port}/execution/health").is_success
        except httpx.TransportError:
            return False

    with ExitStack() as stack:
        server = stack.enter_context(embedded(tmp_path / "database"))
        socket = server.split("?")[1]
        # The embedded server has a user and a database named hearthline already.
        script = compose["configs"]["databases"]["content"]
        script = script.replace("DATABASE hearthline", "DATABASE warehouse")
        psql = [bin_dir() / "psql", "--set=ON_ERROR_STOP=1", server]
        subprocess.run(
            psql, input=script.replace("hearthline", "owner").encode(), env=SECRETS, check=True
        )
        assert start("migrate").wait() == 0
        others = [start(service) for service in ("redis", "api-server", "dag-processor")]
        workers = {name: start("worker", name) for name in ("first", "second")}
        others.append(start("scheduler"))  # it has nothing to run yet
        until(answers)
        assert [worker.poll() for worker in workers.values()] == [None, None]
        api = Api(f"http://127.0.0.1:{api_port}", SECRETS["ADMIN_PASSWORD"])
        alerts = stack.enter_context(receiving())
        address = dict(parse_qsl(socket))
        connection = {
            "connection_id": "hearthline",
            "conn_type": "postgres",
            "host": address["host"],
            "port": address["port"],
            "login": "owner",
            "password": SECRETS["WAREHOUSE_PASSWORD"],
            "schema": "warehouse",
            "extra": json.dumps({"options": "-c work_mem=32MB", "cursor": "dictcursor"}),
        }
        api.ask("/connections", connection)
        variable = {"key": "hearthline_secret_alert_urls", "value": "\n".join(alerts.urls)}
        api.ask("/variables", variable)
        until(lambda: api.ask("/dags")["total_entries"] == 2)
        url = f"postgresql://owner@/warehouse?{socket}"
        yield SimpleNamespace(
            api=api,
            alerts=alerts,
            metadata=stack.enter_context(
                psycopg.connect(server, dbname="airflow", autocommit=True)
            ),
            workers=workers,
            pids=[child.pid for child in (*others, *workers.values())],
            settings=changed(new_settings(), database_url=url, inbox=inbox),
        )


def test_services_listen_only_on_loopback(cluster):
    assert {host for host, _ in listening(cluster.pids)} == {"127.0.0.1"}


@pytest.fixture(scope="module")
def backfilled(cluster, new_settings):
    """Backfill two months side by side, and kill the first worker in the middle of a `load`."""
    api, doomed = cluster.api, cluster.workers["first"]

    def its_task():
        pids = [process.pid for process in psutil.Process(doomed.pid).children(recursive=True)]
        running = api.ask(f"{TASKS}&state=running&task_id=load")["task_instances"]
        return [task for task in running if task["pid"] in pids]

    def backdate(column, state):
        """Skip one of Airflow's waits, by making it seem to have begun an hour ago."""
        return cluster.metadata.execute(
            f"""UPDATE task_instance SET {column} = now() - interval '1 hour'
                WHERE (run_id, task_id, map_index, state) = (%s, 'load', %s, %s)""",
            [lost["dag_run_id"], lost["map_index"], state],
        ).rowcount

    with load_held(cluster.settings):
        api.backfill([JAN, FEB], at_once=2)
        (lost,) = until(its_task)
        processes.kill(doomed)
    assert backdate("last_heartbeat_at", "running")
    clean = changed(new_settings(), inbox=cluster.settings.inbox)
    run(clean, JAN, FEB)
    until(lambda: backdate("end_date", "up_for_retry"))
    api.settle()
    return SimpleNamespace(lost=(lost["dag_run_id"], lost["task_id"]), clean=clean)


def test_a_parallel_backfill_on_two_workers_survives_the_loss_of_one(cluster, backfilled):
    assert {run["state"] for run in cluster.api.runs()} == {"success"}
    retried = cluster.api.ask(f"{TASKS}&try_number=2")["task_instances"]
    assert backfilled.lost in [(task["dag_run_id"], task["task_id"]) for task in retried]
    assert tables(cluster.settings) == tables(backfilled.clean)


def test_the_pages_reach_the_warehouse_through_airflows_connection(cluster, backfilled):
    assert "months/2026-02/report.html" in cluster.api.get("/hearthline/").text
    assert cluster.api.get("/hearthline/months/2026-02/report.html").status_code == 200


def test_a_killed_task_is_recorded_and_alerts_through_airflows_secrets(cluster, backfilled):
    """That happens in the DAG processor, which reads secrets in its own way."""
    kill_on_last_try(cluster.api, cluster.settings, cluster.metadata, JAN)
    until(lambda: len(cluster.alerts.texts("hearthline: 2026-01 crashed")) == 2)
    assert "killed" in month_states(cluster.settings)[0].message
