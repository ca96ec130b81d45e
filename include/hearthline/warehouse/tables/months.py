"""The bookkeeping tables: deliveries, builds, checks, opt-outs and which build is published."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Integer,
    LargeBinary,
    Sequence,
    Table,
    Text,
    column,
    table,
)
from sqlalchemy.dialects.postgresql import JSONB

from hearthline.warehouse.tables.columns import line_key, line_text, metadata

ids = Sequence("ids", metadata=metadata)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("month", Date),
    Column("fingerprint", Text),  # of the files and the way they were read; NULL bars reuse
    Column("shards", Integer),
    Column("key_check", Text),  # a digest that changes when the hash key does
    Column("loaded", Boolean),
    Column("expired", Boolean),  # retention has dropped its events
    Column("folder", Text),  # where a run last found these files
)

files = Table(
    "files",
    metadata,
    Column("delivery_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("batch", Integer),  # the `load` task that reads it
    Column("name", Text),
    Column("feed", Text),
    Column("layout", Text),
    Column("checksum", Text),
    Column("size", BigInteger),
    Column("modified_ns", BigInteger),
    Column("manifest_rows", BigInteger),
    Column("position", Integer),
    Column("day_first", Boolean),
    *(
        Column(name, BigInteger)
        for name in ("rows_read", "repeated", "rejected", "filtered", "opted_out", "stored")
    ),
)

file_faults = Table(
    "file_faults",
    metadata,
    Column("delivery_id", BigInteger, primary_key=True),
    Column("file", Integer, primary_key=True),
    Column("check_name", Text, primary_key=True),
    Column("observed", Text),
)

rejects = Table(
    "rejects",
    metadata,
    Column("delivery_id", BigInteger),
    Column("file", Integer),
    Column("line_number", BigInteger),
    Column("reason", Text),
)

# `load` and `reduce` add a row here in the transaction that stores their rows.
finished_tasks = Table(
    "finished_tasks",
    metadata,
    Column("delivery_id", BigInteger, primary_key=True),
    Column("task", Text, primary_key=True),
    Column("part", Integer, primary_key=True),  # the batch or the shard
)

builds = Table(
    "builds",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("month", Date),
    # The order in which runs were requested. A woken build inherits its predecessor's, and of two
    # builds of a month the later request wins.
    Column("request", BigInteger),
    Column("run_id", Text),  # the Airflow run that started it
    Column("state", Text),
    Column("message", Text),
    Column("resumed", Boolean),  # someone cleared a task after it had failed
    Column("delivery_id", BigInteger),
    Column("inbox_seen", Text),  # a digest of the folder's listing; NULL in a woken build
    # A digest of all that it reads, set once it need not wait for an earlier month. Two builds with
    # the same digest give the same tables.
    Column("input_digest", Text),
    Column("previous_id", BigInteger),
    Column("replaces_id", BigInteger),
    Column("settings", JSONB),
    Column("revision", Integer),
    Column("started_at", DateTime(timezone=True)),
    Column("active_at", DateTime(timezone=True)),  # when a task of its run last ended
    Column("published_at", DateTime(timezone=True)),  # or when a trial was kept
)

# The tasks that have begun and not ended. A row whose run's lock is free is a killed task's.
running_tasks = Table(
    "running_tasks",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("task", Text, primary_key=True),
)

# The deliveries that a build reads: its own, and that of every published month before.
build_inputs = Table(
    "build_inputs",
    metadata,
    Column("build_id", BigInteger, primary_key=True),
    Column("delivery_id", BigInteger, primary_key=True),
)

published = Table(
    "published",
    metadata,
    Column("month", Date, primary_key=True),
    Column("build_id", BigInteger),
)

# A view of `published`. A month is outdated when the month before it is no longer the build that
# it read, and stale when it or an earlier month is outdated.
served = table(
    "served",
    *map(column, ("month", "build_id", "build_before")),
    column("outdated", Boolean),
    column("is_stale", Boolean),
    schema=metadata.schema,
)

checks = Table(
    "checks",
    metadata,
    Column("build_id", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("severity", Text),
    Column("passed", Boolean),
    *(Column(name, Text) for name in ("observed", "expected", "remedy", "accepted_because")),
    Column("stage", Text),  # `delivery` or `results`
)

# A row says that all of a stage's checks ran, on these inputs, and that no table has changed since.
checked_stages = Table(
    "checked_stages",
    metadata,
    Column("build_id", BigInteger, primary_key=True),
    Column("stage", Text, primary_key=True),
    Column("delivery_id", BigInteger),
    Column("input_digest", Text),
)

acceptances = Table(
    "acceptances",
    metadata,
    Column("month", Date, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("reason", Text),
    Column("accepted_at", DateTime(timezone=True)),
    Column("run_id", Text, primary_key=True),  # the run that gave it
    Column("pending_for", BigInteger),  # that run's `request`, until it reaches the check
    Column("finding", Text),  # what the check then observed, if it failed
)

documents = Table(
    "documents",
    metadata,
    Column("build_id", BigInteger, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary),
)

# The months whose last alert reported trouble, so that recovery is reported too.
open_alerts = Table(
    "open_alerts", metadata, Column("month", Date, primary_key=True), Column("kind", Text)
)

# What the last alert said had changed since the build was published, so that it is said once.
reported_changes = Table(
    "reported_changes",
    metadata,
    Column("build_id", BigInteger, primary_key=True),
    Column("changes", Text),
)

opt_outs = Table(
    "opt_outs",
    metadata,
    line_key(primary_key=True),
    Column("month", Date),
    Column("lifted", Boolean),
    Column("matched", Boolean),  # some delivery has had a row of this line
)

# Every line of the stated persons who have an opted-out line, and the month that stated it.
opted_out_persons = Table(
    "opted_out_persons",
    metadata,
    line_key(primary_key=True),
    Column("person", BigInteger),
    Column("month", Date),
)

# How the views show each passed-through column of `subscribers` and `household_members`, where it
# is stored as text. One that is not listed is shown as text.
passed_types = Table(
    "passed_types",
    metadata,
    Column("table_name", Text, primary_key=True),
    Column("column_name", Text, primary_key=True),
    Column("type", Text),
    Column("decimal_mark", Text),  # of the numbers that were stored while the column was text
)

erased = Table("erased", metadata, line_key(primary_key=True))
erased_persons = Table("erased_persons", metadata, Column("person", BigInteger, primary_key=True))

# What the views leave out because of opt-outs. A key has no `line` if no result names it.
hidden_lines = Table("hidden_lines", metadata, line_key(), line_text())
hidden_households = Table(
    "hidden_households",
    metadata,
    Column("build_id", BigInteger, primary_key=True),
    Column("household_id", Text, primary_key=True),
    Column("wholly", Boolean),  # all of its lines are hidden, and not just some
)
