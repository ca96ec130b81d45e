"""A PgBouncer in front of a test's database."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from psycopg.conninfo import conninfo_to_dict

from hearthline.local.binaries import launcher
from tests.deliveries import changed


@contextmanager
def pgbouncer(settings, **options):
    """Settings that reach the same database through a new PgBouncer, on a socket of its own."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("pgbouncer is not installed")
    target = conninfo_to_dict(settings.database_url.get_secret_value())
    with TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        options |= {"unix_socket_dir": folder, "auth_type": "any"}
        options |= {"log_connections": 0, "log_disconnections": 0}  # nobody empties the pipe
        lines = ["[databases]", "pooled = " + " ".join(map("=".join, target.items()))]
        lines += ["[pgbouncer]", *(f"{name} = {value}" for name, value in options.items())]
        (config := Path(folder, "pgbouncer.ini")).write_text("\n".join(lines))
        command = [*launcher()[0], program, config]  # like Postgres, it won't run as root
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("process up" in line for line in process.stderr)
                url = f"postgresql://{target['user']}@/pooled?host={folder}&port=6432"
                yield changed(settings, database_url=url)
            finally:
                process.kill()
