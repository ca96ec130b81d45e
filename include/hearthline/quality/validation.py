"""Run expectations with Great Expectations, on views, in a transaction that can only read.

Great Expectations takes two seconds to import, so it is imported only when a suite runs.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from psycopg2 import extensions

from hearthline.findings import Outcome
from hearthline.warehouse.connection import Postgres, rolled_back
from hearthline.warehouse.partitions import as_sql

# Takes a view's name, and expectations as a suite file has them. Returns a result for each.
Validate = Callable[[str, Sequence[dict[str, Any]]], list[Any]]
# Counts, and no failing values, which would also cost another scan.
COUNTS = {"result_format": "SUMMARY", "partial_unexpected_count": 0}
_NUMERIC_AS_FLOAT = extensions.new_type(extensions.DECIMAL.values, "AS_FLOAT", extensions.FLOAT)


@dataclass(frozen=True)
class Finding:
    """What one expectation found, with no value of any row."""

    table: str
    expectation_type: str
    outcome: Outcome


class ExpectationError(Exception):
    """An expectation raised an error. The message is dropped, since it could quote a row."""


class _BorrowedPool(sa.StaticPool):
    def dispose(self) -> None:
        """Great Expectations disposes of its engine, but the connection is the task's."""


def import_great_expectations() -> Any:
    # Its log quotes the driver's errors, which quote rows.
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL + 1)
    # SQLAlchemy logs a pool under its class's name, which would put it among a run's progress.
    logging.getLogger(f"{__name__}.{_BorrowedPool.__name__}").setLevel(logging.WARNING)
    import great_expectations

    return great_expectations


def define_view(pg: Postgres, name: str, rows: sa.ClauseElement) -> None:
    """A temporary view, for use inside `rolled_back`."""
    view = pg.dialect.identifier_preparer.quote(name)
    pg.exec_driver_sql(
        f"CREATE TEMP VIEW {view} AS {as_sql(rows)}", execution_options={"no_parameters": True}
    )


def configuration(expectation: dict[str, Any]) -> Any:
    """Great Expectations' form of an expectation, with its `suite_parameters` filled in."""
    import_great_expectations()
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    found = ExpectationConfiguration(expectation["type"], dict(expectation["kwargs"]))
    found.process_suite_parameters(expectation.get("suite_parameters", {}))
    return found


@contextmanager
def reading(pg: Postgres, result_format: Any = "BOOLEAN_ONLY") -> Iterator[Validate]:
    """Lend the connection to Great Expectations, so that it sees the transaction's views.

    If an expectation raises, so does the function that this yields: with the database's error
    if there was one, and otherwise with `ExpectationError`.
    """
    context = _context()
    from great_expectations.core.batch import Batch
    from great_expectations.execution_engine import SqlAlchemyExecutionEngine
    from great_expectations.execution_engine.sqlalchemy_batch_data import SqlAlchemyBatchData
    from great_expectations.validator.validator import Validator

    errors: list[BaseException] = []
    engine = SqlAlchemyExecutionEngine(engine=_borrowing_engine(pg, errors))

    def validate(view: str, expectations: Sequence[dict[str, Any]]) -> list[Any]:
        rows: Any = SqlAlchemyBatchData(engine, table_name=view)
        batch = Batch(data=rows, batch_definition=_batch_definition(view))
        configurations = [configuration(each) for each in expectations]
        for position, each in enumerate(configurations):
            each.meta = {"position": position}
        validator = Validator(engine, data_context=context, batches=[batch])
        results = validator.graph_validate(configurations, {"result_format": result_format})
        if errors:
            raise errors[0]
        if any(result.exception_info.get("raised_exception", True) for result in results):
            raise ExpectationError
        return sorted(results, key=lambda result: result.expectation_config.meta["position"])

    with rolled_back(pg):
        pg.exec_driver_sql("SET LOCAL transaction_read_only = on; SET LOCAL jit = off")
        yield validate


def _context() -> Any:
    gx = import_great_expectations()
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _batch_definition(view: str) -> Any:
    """It gives the batch its ID, under which metrics are cached."""
    from great_expectations.core.batch import LegacyBatchDefinition
    from great_expectations.core.id_dict import IDDict

    return LegacyBatchDefinition("hearthline", "postgres", view, IDDict())


def _borrowing_engine(pg: Postgres, errors: list[BaseException]) -> sa.Engine:
    """An engine over the one connection, whose errors are also added to `errors`."""
    connection = pg.connection.dbapi_connection
    engine = sa.create_engine(
        "postgresql+psycopg2://",
        creator=lambda: connection,
        poolclass=_BorrowedPool,
        isolation_level="AUTOCOMMIT",  # so that SQLAlchemy never ends our transaction
        hide_parameters=True,
        use_native_hstore=False,
    )

    @sa.event.listens_for(engine, "handle_error")
    def note(failure: Any) -> None:
        errors.append(failure.sqlalchemy_exception or failure.original_exception)

    @sa.event.listens_for(engine, "before_cursor_execute")
    def read_floats(_: sa.Connection, cursor: Any, *__: Any) -> None:
        """Great Expectations takes a tenth of a second to turn each Decimal into a float."""
        extensions.register_type(_NUMERIC_AS_FLOAT, cursor)

    @sa.event.listens_for(engine, "do_execute")
    def require_one_query(cursor: Any, statement: str, parameters: Any, _: Any) -> None:
        """A second statement could end the read-only transaction, and a third one write."""
        if ";" in statement:
            text = cursor.mogrify(statement, parameters).decode()
            cursor.execute("SELECT hearthline.require_one_query(%s)", [text])

    return engine
