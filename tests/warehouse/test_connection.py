from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from hearthline.errors import Refusal, Unreachable
from hearthline.settings import Settings
from hearthline.warehouse.connection import connect, engine, libpq_url
from tests.deliveries import changed, rows


def months(settings):
    with connect(settings) as pg:
        return pg.exec_driver_sql("SELECT count(*) FROM analytics.months").scalar()


def test_several_first_connections_migrate_once(settings):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(months, [settings] * 3)) == [0, 0, 0]
    assert len(rows(settings, "SELECT * FROM hearthline.alembic_version")) == 1


def test_a_warehouse_from_a_later_version_is_left_alone(settings):
    with connect(settings) as pg:
        pg.exec_driver_sql("UPDATE hearthline.alembic_version SET version_num = '9999'")
    with pytest.raises(Refusal, match="later hearthline"):
        months(settings)


def test_the_servers_timeouts_and_isolation_level_do_not_apply(settings):
    timeouts = [f"{name}_timeout" for name in ("idle_session", "statement", "lock", "transaction")]
    defaults = dict.fromkeys(timeouts, "1h") | {"default_transaction_isolation": "serializable"}
    options = "%20".join(f"-c{name}%3D{value}" for name, value in defaults.items())
    with engine(f"{libpq_url(settings)}&options={options}").connect() as pg:
        found = [pg.exec_driver_sql(f"SHOW {name}").scalar() for name in defaults]
    assert found == ["0", "0", "0", "0", "read committed"]


def test_a_user_needs_only_to_create_in_the_database(settings, server):
    url = settings.database_url.get_secret_value()
    plain = changed(settings, database_url=url.replace("operator@", "plain@"))
    with psycopg.connect(server, autocommit=True) as pg:
        pg.execute("CREATE ROLE plain LOGIN")
        with pytest.raises(Refusal, match="lacks a right"):
            months(plain)
        pg.execute(
            f"GRANT CREATE ON DATABASE {psycopg.conninfo.conninfo_to_dict(url)['dbname']} TO plain"
        )
    assert months(plain) == 0


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cret@/db?host={}",
        "postgresql://me:x@s3cret@/db?host={}",
        "postgresql://me:s3cret%zz@/db?host={}",
        "postgresql://me:s3cret/x@/db?host={}",
        "mysql://me:s3cret@/db?host={}",
    ],
)
def test_a_bad_url_is_named_without_its_password(url, tmp_path):
    with pytest.raises((Refusal, Unreachable), match="HEARTHLINE_DATABASE_URL") as caught:
        months(Settings(database_url=url.format(tmp_path)))
    assert "s3cret" not in str(caught.value)
