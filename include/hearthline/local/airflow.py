"""The configuration of the Airflow that `hearthline run` and `hearthline up` start.

It has its own home and database, and ignores any other Airflow that is set up on the machine.
"""

import os
import subprocess
import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from hearthline.errors import Refusal
from hearthline.local.cache import cached
from hearthline.settings import Settings

PYTHON = (sys.executable, "-P", "-m")  # -P: import nothing from the current folder


def environment(folder: Path, **options: object) -> dict[str, str]:
    """Environment variables that make `folder` Airflow's home. Options are named `section__key`."""
    (folder / "airflow.cfg").touch()  # or Airflow spends a second writing out its defaults
    options = {
        "core__dags_folder": files("hearthline_dags"),
        "core__load_examples": False,
        "logging__colored_console_log": False,
        **options,
    }
    return (
        # With glibc's default, each thread keeps the memory that it has freed from the others.
        {"MALLOC_ARENA_MAX": "1"}
        | {name: value for name, value in os.environ.items() if "AIRFLOW" not in name}
        | {f"AIRFLOW__{name.upper()}": str(value) for name, value in options.items()}
        | {"AIRFLOW_HOME": str(folder)}
    )


def exported(settings: Settings) -> dict[str, str]:
    """The environment variables that give a task the same settings as this command has."""
    assert settings.database_url
    return {
        "HEARTHLINE_HOME": str(settings.home),
        "HEARTHLINE_INBOX": str(settings.inbox),
        "HEARTHLINE_DATABASE_URL": settings.database_url.get_secret_value(),
    }


def log_folder(settings: Settings) -> Path:
    folder = settings.home / "logs"
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise Refusal(
            f"Cannot write {folder}: {error.strerror}. Choose another folder with --home."
        ) from None
    return folder


def metadata_template() -> Path:
    """A migrated, empty metadata database, for each `hearthline run` to copy."""
    return cached(f"airflow-{version('apache-airflow-core')}", _migrate) / "airflow.db"


def _migrate(folder: Path) -> None:
    print("Preparing Airflow's database, once.", file=sys.stderr)
    log = folder / "migrate.log"
    with log.open("w") as output:
        migrated = subprocess.run(
            [*PYTHON, "airflow", "db", "migrate"],
            env=environment(folder),
            stdout=output,
            stderr=output,
        )
    if migrated.returncode:
        raise Refusal(f"Airflow could not create its database. Mend the fault shown in {log}.")
