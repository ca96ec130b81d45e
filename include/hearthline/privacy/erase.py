"""Remove a person from everything stored, and keep them out from then on."""

import secrets
from collections.abc import Callable

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.households.identity import ids_founded_by
from hearthline.lifecycle.task import STORED_DATA
from hearthline.lifecycle.tidy import tidy
from hearthline.privacy import hiding
from hearthline.privacy.file_names import erase_file_names, erase_number_from_file_names
from hearthline.privacy.households import homes_of, mend_households
from hearthline.privacy.lookup import identify_everywhere
from hearthline.privacy.persons import lines_of, persons_of, rename_persons
from hearthline.privacy.stated_links import erase_stated_persons
from hearthline.settings import Settings
from hearthline.summaries.workspace import scratch_folder
from hearthline.warehouse import builds, documents, left_out, partitions
from hearthline.warehouse.connection import Postgres, advisory_lock, connect, transaction
from hearthline.warehouse.tables import PARTITIONED, months
from hearthline.warehouse.tables.columns import Holds


def erase(
    settings: Settings,
    line: str,
    force: bool = False,
    show_inferred: Callable[[list[str]], None] | None = None,
) -> str:
    """Erase a line and the others of its stated person. The message returned names no line.

    Lines that were only inferred to be the same person may be someone else's, so they stay.
    `show_inferred` is given them, if there are any. A line that nothing holds is probably
    mistyped, so it is refused unless `force` is set.
    """
    with connect(settings) as pg, scratch_folder(settings):  # which sweeps killed tasks' files
        stored = identify_everywhere(pg, settings, line)
        advisory_lock(pg, STORED_DATA)
        tidy(pg)
        with transaction(pg):
            stated = [key for key in erase_stated_persons(pg, list(stored)) if key not in stored]
            persons = persons_of(pg, [*stored, *stated])
            related = lines_of(pg, persons, stated)
            stored |= {key: [text for text in related if related[text] == key] for key in stated}
            found = sum(_erase_line(pg, key, spellings) for key, spellings in stored.items())
            if not (found or force):
                raise Refusal(
                    "Nothing stored holds that line, so nothing was erased. Check how it is "
                    "written. To keep it out of later deliveries as written, force the erasure."
                )
            rename_persons(pg, persons)
            erase_number_from_file_names(pg, line)
            hiding.after_erasure(pg, list(stored))
            unpublished = _restart_unpublished(pg)
        _vacuum(pg)
        partitions.discard(pg, partitions.of_owners(pg, unpublished))
    if not found:
        return "Nothing stored held that line. As written, it is left out of every later delivery."
    message = "The line is erased, and is left out of every delivery from now on."
    if stated:
        message += f" So are the other lines of its stated person: {len(stated)}."
    if inferred := [text for text, key in related.items() if key not in stored]:
        message += f" Lines that only seemed to be the same person's, and stay: {len(inferred)}."
        if show_inferred:
            show_inferred(inferred)
    return message


def _erase_line(pg: Postgres, key: int, spellings: list[str]) -> bool:
    """Says whether anything held the line, be it only the list of those erased before."""
    found = left_out.record_erasure(pg, key)
    homes = homes_of(pg, spellings)
    found |= _delete_rows(pg, key, spellings) > 0
    mend_households(pg, homes)
    documents.note_removed_lines(pg, [build.id for build, _ in homes])
    _replace_names(pg, [*spellings, *ids_founded_by(key % 2**64)])
    if spellings:  # a line that opted out before it was ever stored has only its key
        found |= erase_file_names(pg, spellings)
    return found


def _restart_unpublished(pg: Postgres) -> list[int]:
    """Results that were never published are not mended. Their runs start again when they go on."""
    unpublished = [build.id for build in builds.where(pg, builds.c.published_at.is_(None))]
    for build in unpublished:
        builds.update(pg, build, input_digest=None)
    return unpublished


def _delete_rows(pg: Postgres, key: int, spellings: list[str]) -> int:
    """Delete every row that is about the line, and count them. Other rows stop naming it."""
    deleted = 0
    for table in PARTITIONED.values():
        c = table.parent.c
        names_it = [c[name] == key for name in table.holding(Holds.KEY)]
        names_it = names_it or [c[name].in_(spellings) for name in table.holding(Holds.LINE)]
        if names_it:
            deleted += pg.execute(table.parent.delete().where(sa.or_(*names_it))).rowcount
        for name in table.holding(Holds.MENTION):
            pg.execute(table.parent.update().where(c[name].in_(spellings)).values({name: None}))
    return deleted


def _replace_names(pg: Postgres, names: list[str]) -> None:
    """Give a random name in place of each text from which the line could be worked out."""
    randoms = [f"H{secrets.token_hex(10)[1:]}" for _ in names]
    arrays = (sa.cast(texts, sa.ARRAY(sa.Text)) for texts in (names, randoms))
    old, new = sa.func.unnest(*arrays).table_valued("old", "new").render_derived().c
    for table in PARTITIONED.values():
        for name in (*table.holding(Holds.NAME), *table.holding(Holds.HOUSEHOLD_ID)):
            column = table.parent.c[name]
            pg.execute(table.parent.update().where(column == old).values({column: new}))


def _vacuum(pg: Postgres) -> None:
    """Free the deleted rows' space, and renew the planner's samples, which quote rows."""
    tables = [months.files, months.opt_outs, months.opted_out_persons]
    tables += [months.hidden_lines, months.hidden_households]
    tables += [table.parent for table in PARTITIONED.values()]
    pg.exec_driver_sql("SET default_statistics_target = 10")
    pg.exec_driver_sql(f"VACUUM (ANALYZE) {', '.join(map(partitions.quoted, tables))}")
    for partition in partitions.emptied_since_sampled(pg):  # where ANALYZE keeps the old samples
        partitions.empty(pg, partition)
