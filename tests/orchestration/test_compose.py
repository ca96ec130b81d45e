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

import httpx
import psutil
import pytest

from hearthline.lifecycle.task import STORED_DATA
from hearthline.local import processes
from hearthline.local.postgres import bin_dir, embedded
from hearthline.warehouse.connection import advisory_lock, connect
from tests.deliveries import FEB, JAN, MAR, changed, run, tables
from tests.orchestration.stack import MONTHLY, Api, free_port, listening, until, write_inbox

ROOT = Path(__file__).parents[2]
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


@pytest.fixture
def cluster(compose, settings, tmp_path):
    """Each service gets its command and environment, with local paths and addresses."""
    tool("redis-server")
    inbox = write_inbox(tmp_path / "city", [JAN, FEB, MAR])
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
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "30",
            "HEARTHLINE_HOME": str(home),
            "HEARTHLINE_SHARDS": "2",
        }
        with (home / "output.log").open("w") as log:
            child = processes.start(command, env=env, cwd=home, stdout=log, stderr=log)
        stack.callback(processes.kill, child)
        return child

    def answers():
        try:
            return httpx.get(f"http://127.0.0.1:{api_port}/api/v2/version").is_success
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
        until(answers)
        assert [worker.poll() for worker in workers.values()] == [None, None]
        others.append(start("scheduler"))
        api = Api(f"http://127.0.0.1:{api_port}", SECRETS["ADMIN_PASSWORD"])
        until(lambda: api.ask("/dags")["total_entries"] == 2)
        url = f"postgresql://owner@/warehouse?{socket}"
        yield SimpleNamespace(
            api=api,
            workers=workers,
            pids=[child.pid for child in (*others, *workers.values())],
            settings=changed(settings, database_url=url, inbox=inbox),
        )


def test_a_parallel_backfill_on_two_workers_survives_the_loss_of_one(cluster, settings):
    api = cluster.api
    assert {host for host, _ in listening(cluster.pids)} == {"127.0.0.1"}
    tasks = f"{MONTHLY}/dagRuns/~/taskInstances?limit=100"
    doomed = cluster.workers["first"]

    def its_task():
        pids = [process.pid for process in psutil.Process(doomed.pid).children(recursive=True)]
        running = api.ask(f"{tasks}&state=running&task_id=load")["task_instances"]
        return [(task["dag_run_id"], task["task_id"]) for task in running if task["pid"] in pids]

    with connect(cluster.settings) as blocker:
        advisory_lock(blocker, STORED_DATA)  # which keeps `load` running until the worker is lost
        api.backfill([JAN, FEB, MAR], at_once=3)
        (lost,) = until(its_task)
        processes.kill(doomed)
    run(changed(settings, inbox=cluster.settings.inbox), JAN, FEB, MAR)
    api.settle()

    assert {run["state"] for run in api.runs() if run["run_type"] != "scheduled"} == {"success"}
    retried = api.ask(f"{tasks}&try_number=2")["task_instances"]
    assert lost in [(task["dag_run_id"], task["task_id"]) for task in retried]
    assert tables(cluster.settings) == tables(settings)
