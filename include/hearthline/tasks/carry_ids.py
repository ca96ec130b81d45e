"""Give each household its head and its ID, and fill the households' tables."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from hearthline.graph.lookups import positions, words
from hearthline.households import identity
from hearthline.households.succession import at
from hearthline.households.tables import household_rows, member_rows, tie_rows
from hearthline.lifecycle.task import Task, computing, log
from hearthline.queries import set_variables
from hearthline.report.totals import household_totals
from hearthline.settings import Settings
from hearthline.summaries import roster
from hearthline.summaries.persons import read_people
from hearthline.summaries.published import read_keyed, read_members
from hearthline.summaries.sources import Sources
from hearthline.summaries.staging import Keys, without_lines
from hearthline.warehouse import figures, passed_through, tables
from hearthline.warehouse.store import Store, empty_rows
from hearthline.warehouse.tables import graph, results
from hearthline.warehouse.tables.partitioned import Owner


def carry_ids(settings: Settings, build: int) -> None:
    with computing(settings, build, "carry_ids") as task:
        store, sources = task.store, task.sources
        barred = roster.left_out(store, sources.build, machines=False)
        if not task.build.is_trial:  # whose settings are its month's, and may have older types
            passed_through.add_to_members(task.pg, settings)
        carried, households, recycled = store_households(store, sources, barred, settings)
        store.replace(results.id_changes, sources.build, _id_changes(task, carried.members, barred))
        _save_figures(task, carried, households, recycled)


def store_households(
    store: Store, sources: Sources, barred: Keys, settings: Settings
) -> tuple[identity.Carried, pa.Table, int]:
    """The task's work, on any store. Returns the IDs, the households and the recycled lines' count.

    `barred` are the lines that are opted out or erased.
    """
    with ThreadPoolExecutor(1) as beside:  # Postgres reads while the other thread computes
        last_month = beside.submit(_members_before, store, sources, barred)
        subscribers = roster.read_subscribers(store, sources, settings.pass_through)
        keys = subscribers["key"].to_numpy()
        tied = beside.submit(_ties, store, sources.build, keys)
        groups = roster.in_order_of(keys, store.read(graph.groups.scan(sources.build)))
    founders = _founders_before(store, sources)
    founded = at(founders["founded"].to_numpy(), positions(keys, founders["key"]), 0)
    current = pa.table(
        {"key": words(keys), "founded": founded}
        | {name: subscribers[name] for name in ("line", "activated_on")}
        | {name: groups[name] for name in ("household", "home_antenna", "moved")}
        | {"recycled": positions(keys, _recycled(store, sources.build)) >= 0}
    )
    before = last_month.result()
    people = read_people(store, sources.build, words(keys))
    handovers = None if before is None else people.handovers(words(before["key"]))
    overlap = settings.households.min_jaccard
    carried = identity.carry_ids(current, before, sources.month, overlap, handovers)
    members = carried.members
    # Each table is on its way while the next is made.
    owner, passed = sources.build, settings.pass_through
    store.replace(
        results.household_members,
        owner,
        member_rows(members, subscribers, groups, people, passed),
    )
    households = household_rows(members, subscribers, groups, people)
    store.replace(results.households, owner, households)
    store.replace(results.household_ties, owner, tie_rows(members, tied.result()))
    store.replace(results.household_events, owner, carried.events)
    store.replace(graph.founders, owner, _founders_after(founders, keys, members["founded"]))
    log.info("%s lines live in %s households.", f"{len(members):,}", f"{len(households):,}")
    return carried, households, pc.sum(current["recycled"]).as_py() or 0


def _recycled(store: Store, build: Owner) -> pa.ChunkedArray:
    numbers = graph.numbers.partition(build).c
    return store.read(sa.select(numbers.key).where(numbers.recycled))["key"]


def _founders_before(store: Store, sources: Sources) -> pa.Table:
    if not sources.previous:
        return empty_rows(graph.founders)
    return store.read(graph.founders.scan(sources.previous))


def _founders_after(before: pa.Table, keys: Keys, founded: pa.ChunkedArray) -> pa.Table:
    now = pa.table({"key": keys, "founded": founded}).filter(pc.field("founded") > 0)
    return pa.concat_tables([without_lines(before, ["key"], keys), now])


def _members_before(store: Store, sources: Sources, barred: Keys) -> pa.Table | None:
    if not sources.previous:
        return None
    members = without_lines(read_members(store, sources.previous), ["key"], barred)
    return members.append_column("founded", pa.repeat(0, len(members)))


def _ties(store: Store, build: Owner, keys: Keys) -> pa.Table:
    ties = store.read(graph.ties.scan(build))
    for end in "ab":
        ties = ties.append_column(end, [positions(ties[f"key_{end}"], keys)])
    return ties


def _id_changes(task: Task, members: pa.Table, barred: Keys) -> pa.Table:
    """Every ID that this revision or an earlier one changed."""
    work, build = task.work, task.build
    if build.replaces_id is None:
        return empty_rows(results.id_changes)
    replaced = Owner(build.replaces_id, build.month)
    changes = read_keyed(task.store, results.id_changes, replaced)
    work.db.register("old_id_changes", without_lines(changes, ["key"], barred))
    old_members = read_keyed(task.store, results.household_members, replaced, "household_id")
    work.db.register("old_members", old_members)
    work.db.register("members", members)
    set_variables(work.db, revision=build.revision)
    return work.compute("id_changes")


def _save_figures(
    task: Task, carried: identity.Carried, households: pa.Table, recycled: int
) -> None:
    counts = dict(carried.figures)
    events = counts.pop("events")
    counts |= {"lines": len(carried.members), "households": len(households), "recycled": recycled}
    sizes = pc.value_counts(households["size"]).to_pylist()
    for table, rows in (
        (tables.figures.household_counts, [counts]),
        (tables.figures.event_counts, [{"event": e, "events": n} for e, n in events.items()]),
        (
            tables.figures.household_sizes,
            [{"size": each["values"], "households": each["counts"]} for each in sizes],
        ),
    ):
        figures.save(task.pg, table, task.build.id, rows)
    totals = household_totals(households, carried.events)
    figures.save_totals(task.pg, task.build.id, "households", totals)
