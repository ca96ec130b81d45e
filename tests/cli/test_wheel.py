"""The built wheel, installed away from the checkout, and the commands as a user types them."""

import csv
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def copy_numba_cache(source, target):
    """It saves a minute of compiling. Numba uses an entry only if the module's text is the same."""
    for cached in source.glob("hearthline/**/__pycache__/*.nb[ic]"):
        copy = target / cached.relative_to(source)
        if copy.parent.parent.is_dir():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(cached, copy)


@pytest.fixture(scope="module")
def hearthline(tmp_path_factory):
    """Runs the wheel's command in a folder where a small city's first month is published."""
    folder = tmp_path_factory.mktemp("wheel")
    source, env = folder / "source", folder / "env"
    for name in ("include", "plugins", "dags", "sql"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", folder, source], check=True)
    shutil.rmtree(source)
    venv.create(env, symlinks=True)
    install = [UV, "pip", "install", "--quiet", "--no-deps", "--python", env / "bin" / "python"]
    subprocess.run([*install, *folder.glob("*.whl")], check=True)
    # The libraries are borrowed. A path in a .pth file doesn't bring its own .pth files with it,
    # so the editable install of the checkout stays out of reach.
    (packages,) = env.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    copy_numba_cache(ROOT / "include", packages)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def hearthline(*arguments, ok=True):
        done = subprocess.run(
            [env / "bin" / "hearthline", *arguments],
            cwd=folder, env=variables, capture_output=True, text=True,
        )  # fmt: skip
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    where = [env / "bin" / "python", "-c", "import hearthline; print(hearthline.__file__)"]
    assert str(env) in subprocess.check_output(where, cwd=folder, env=variables, text=True)
    hearthline("simulate", "city", "--homes", "300", "--months", "1")
    assert "checks pass" in hearthline("check", "2026-01", "--inbox", "city/inbox")
    assert not (folder / ".hearthline").exists()
    assert "Published 2026-01" in hearthline("run", "2026-01", "--inbox", "city/inbox")
    hearthline.folder = folder
    return hearthline


def query(hearthline, text):
    return list(csv.reader(hearthline("sql", "--csv", text).splitlines()))


def test_run_publishes_every_subscriber(hearthline):
    with (hearthline.folder / "city/inbox/2026-01/subscribers.csv").open() as file:
        lines = sorted(row["line"] for row in csv.DictReader(file))
    found = query(hearthline, "SELECT line FROM analytics.household_members ORDER BY 1")
    assert found == [["line"], *([line] for line in lines)]
    assert hearthline("status").splitlines()[2].split()[:4] == [
        "2026-01",
        "published",
        "1",
        str(len(lines)),
    ]


def test_sql_only_reads_and_keeps_text_as_text(hearthline):
    assert query(hearthline, "SELECT '=1+1' AS a, -2 AS b, '5%' AS c")[1] == ["'=1+1", "-2", "5%"]
    assert "read-only" in hearthline("sql", "DELETE FROM hearthline.published", ok=False)
    assert "does not exist" in hearthline("sql", "SELECT nothing", ok=False)


def test_report_explain_and_compare_answer(hearthline):
    hearthline("report", "2026-01", "--out", "page.html")
    assert "2026" in (hearthline.folder / "page.html").read_text()
    a, b = query(hearthline, "SELECT line_a, line_b FROM household_ties LIMIT 1")[1]
    assert "are one household" in hearthline("explain", a, b)
    assert "Inner graph" in hearthline("compare", "2026-01")
    assert query(hearthline, "SELECT DISTINCT graph FROM income_comparison ORDER BY 1")[1:] == [
        ["full"],
        ["inner"],
    ]
    assert "2026-02 is not published" in hearthline("withdraw", "2026-02", ok=False)
