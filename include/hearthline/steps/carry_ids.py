"""Give each household its head and its ID, and fill the households' tables."""

import pyarrow as pa
import pyarrow.compute as pc

from hearthline.graph.gather import read_subscribers
from hearthline.graph.lookups import positions
from hearthline.graph.sources import define_people
from hearthline.households import identity
from hearthline.households.tables import household_rows, member_rows, tie_rows
from hearthline.queries import query, set_variables
from hearthline.settings import Settings
from hearthline.steps.staging import without_lines
from hearthline.steps.task import Task, computing, log
from hearthline.warehouse import builds, results


def carry_ids(settings: Settings, build: int) -> None:
    with computing(settings, build, "carry_ids") as task:
        work, sources = task.work, task.sources
        define_people(work, sources)
        subscribers = read_subscribers(work, sources)
        grouping = work.read("grouping", build)
        people = work.db.sql("FROM people").to_arrow_table()
        person = positions(subscribers["key"], people["key"])
        current = pa.table(
            {name: subscribers[name] for name in ("key", "line", "activated_on")}
            | {name: grouping[name] for name in ("household", "home_antenna")}
            | {name: people[name].take(person) for name in ("founded", "recycled")}
        )
        carried = identity.carry_ids(
            current, _members_before(task), sources.month, settings.households.min_jaccard
        )
        members = carried.members
        work.write("members", build, members)
        founded = people["founded"].to_numpy().copy()
        founded[person] = members["founded"].to_numpy()
        work.write(
            "people", build, people.drop_columns("founded").append_column("founded", [founded])
        )

        passed = [name for name in settings.pass_through if name in subscribers.column_names]
        results.add_member_columns(task.pg, settings.pass_through)
        households = household_rows(members, subscribers, grouping)
        tables = {
            "household_members": member_rows(members, subscribers, grouping, passed),
            "households": households,
            "household_ties": tie_rows(members, work.read("ties", build)),
            "household_events": carried.events,
            "id_changes": _id_changes(task, members),
        }
        results.fill(settings, task.build, tables)
        sizes = pc.value_counts(households["size"])
        builds.add_figures(
            task.pg,
            build,
            lines=len(members),
            households=len(households),
            sizes=dict(zip(*(part.to_pylist() for part in sizes.flatten()), strict=True)),
            identity=carried.figures,
            recycled=pc.sum(current["recycled"]).as_py() or 0,
        )
        log.info("%s lines live in %s households.", f"{len(members):,}", f"{len(households):,}")


def _members_before(task: Task) -> pa.Table | None:
    if task.sources.previous is None:
        return None
    left_out = task.work.read("left_out", task.build.id)["key"]
    return without_lines(task.work.read("members", task.sources.previous), ("key",), left_out)


def _id_changes(task: Task, members: pa.Table) -> pa.Table:
    """Every ID that this revision or an earlier one changed."""
    work, build = task.work, task.build
    work.db.register("members", members)
    if build.replaces_id is None:
        work.db.execute("""
            CREATE VIEW old_members AS FROM members LIMIT 0;
            CREATE TABLE old_id_changes (
                key UBIGINT, revision INT, line TEXT, old_household_id TEXT, new_household_id TEXT)
        """)
    else:
        for frame in ("members", "id_changes"):
            work.open(frame, [build.replaces_id], view=f"old_{frame}")
    set_variables(work.db, revision=build.revision)
    changes = work.db.sql(query("id_changes")).to_arrow_table()
    work.write("id_changes", build.id, changes)
    return changes.drop_columns("key")
