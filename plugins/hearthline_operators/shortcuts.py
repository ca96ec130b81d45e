"""Waits that `dag.test()` can do without, cut only in the child process of `hearthline run`."""

from typing import Any

from airflow.api_fastapi.common.exceptions import init_error_handlers
from airflow.api_fastapi.execution_api import app as execution_api
from airflow.api_fastapi.execution_api.routes import execution_api_router
from airflow.models.dagrun import DagRun
from airflow.sdk import DAG
from fastapi import FastAPI


def serve_one_api_version() -> None:
    """Airflow derives its task API anew for every past client, which takes over three seconds."""

    def current_api(lifespan: Any) -> FastAPI:
        app = FastAPI(lifespan=lifespan)
        app.include_router(execution_api_router)
        init_error_handlers(app)
        return app

    execution_api.create_task_execution_api_app = current_api  # type: ignore[assignment]


def spread_endings_at_once(dag: DAG) -> None:
    """A skip or a failure moves down one task per update, and Airflow sleeps a second between."""
    update_once = DagRun.update_state

    def update(run: DagRun, **options: Any) -> Any:
        for _ in dag.tasks:
            ready, callback = update_once(run, **options)
            if ready or run.state != "running":
                break
        return ready, callback

    DagRun.update_state = update  # type: ignore[assignment]
