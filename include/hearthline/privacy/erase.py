"""Remove a person from everything stored, and keep them out from then on."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from hearthline.errors import Refusal
from hearthline.lifecycle.task import STORED_DATA
from hearthline.lifecycle.tidy import tidy
from hearthline.privacy import hiding, search
from hearthline.privacy.file_names import erase_file_names, erase_number_from_file_names
from hearthline.privacy.households import MENDED, Home, mend_households, published_homes
from hearthline.privacy.lookup import identify_everywhere
from hearthline.privacy.persons import other_lines, persons_of, random_persons
from hearthline.privacy.rewriting import Replacements, clear_remains, rewrite
from hearthline.privacy.search import Found
from hearthline.privacy.stated_links import bar_persons, stated_persons
from hearthline.settings import Settings
from hearthline.summaries.stand_ins import random_name
from hearthline.summaries.workspace import scratch_folder
from hearthline.warehouse import builds, documents, left_out, partitions
from hearthline.warehouse.connection import Postgres, advisory_lock, connect, transaction
from hearthline.warehouse.tables import months, results
from hearthline.warehouse.tables.columns import Holds

Lines = dict[int, list[str]]  # each line's key, and the ways in which its text may be spelled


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

    The rows are found first, while a lock keeps every task out, and then changed in one
    transaction.
    """
    with connect(settings) as pg, scratch_folder(settings):  # clears killed tasks' files too
        lines = identify_everywhere(pg, settings, line)
        advisory_lock(pg, STORED_DATA)
        tidy(pg)
        statements = stated_persons(pg, list(lines))
        stated = [key for key in statements if key not in lines]
        persons = persons_of(pg, [*lines, *stated])
        related = other_lines(pg, persons, lines, stated)
        lines |= {key: [text for text in related if related[text] == key] for key in stated}

        named = search.naming(lines)
        replacements = _random_names(pg, lines) | random_persons(persons)
        found = search.find_rows(pg, {**replacements, **named})
        members = search.rows_of(found, results.household_members)
        own = [row for row in members if row["line"] in named[Holds.LINE]]
        homes = published_homes(pg, own, replacements[Holds.HOUSEHOLD_ID])
        with transaction(pg):
            held = _bar(pg, lines) | bool(found)
            if not (held or force):
                raise Refusal(
                    "Nothing stored holds that line, so nothing was erased. Check how it is "
                    "written. To keep it out of later deliveries as written, force the erasure."
                )
            bar_persons(pg, statements.values())
            for each in found:
                rewrite(pg, each, named, replacements)
            mend_households(pg, homes)
            documents.note_removed_lines(pg, [build.id for build, _ in homes])
            erase_number_from_file_names(pg, line)
            hiding.after_erasure(pg, list(lines))
            unpublished = _restart_unpublished(pg)
        clear_remains(pg, _changed_tables(found, homes), _erased_texts(found, lines, replacements))
        partitions.discard(pg, partitions.of_owners(pg, unpublished))
    if not held:
        return "Nothing stored held that line. As written, it is left out of every later delivery."
    message = "The line is erased, and is left out of every delivery from now on."
    if stated:
        message += f" So are the other lines of its stated person: {len(stated)}."
    if inferred := [text for text, key in related.items() if key not in lines]:
        message += f" Lines that only seemed to be the same person's, and stay: {len(inferred)}."
        if show_inferred:
            show_inferred(inferred)
    return message


def _random_names(pg: Postgres, lines: Lines) -> dict[Holds, dict[Any, Any]]:
    """What others' rows hold in place of each text from which a line could be worked out."""
    texts = [text for spellings in lines.values() for text in spellings]
    founded = search.households_founded(pg, lines)
    random = {old: random_name() for old in (*texts, *founded)}
    return {
        Holds.MENTION: dict.fromkeys(texts),
        Holds.NAME: {text: random[text] for text in texts},
        Holds.HOUSEHOLD_ID: {old: random[old] for old in founded},
    }


def _bar(pg: Postgres, lines: Lines) -> bool:
    """List the lines as erased. True if a list or the name of a file held one before."""
    held = False
    for key, spellings in lines.items():
        held |= left_out.record_erasure(pg, key)
        if spellings:  # a line that opted out before it was ever stored has only its key
            held |= erase_file_names(pg, spellings)
    return held


def _restart_unpublished(pg: Postgres) -> list[int]:
    """Results that were never published are not mended. Their runs start again when they go on."""
    unpublished = [build.id for build in builds.where(pg, builds.c.published_at.is_(None))]
    for build in unpublished:
        builds.update(pg, build, input_digest=None)
    return unpublished


def _changed_tables(found: list[Found], homes: list[Home]) -> list[sa.TableClause]:
    return [
        *(each.partition.clause for each in found),
        *(table.partition(build) for build, _ in homes for table in MENDED),
        *(months.files, months.opt_outs, months.opted_out_persons),
        *(months.hidden_lines, months.hidden_households),
    ]


def _erased_texts(found: list[Found], lines: Lines, replacements: Replacements) -> set[str]:
    """The keys, names and IDs that are gone, and all other text of their rows, like an address."""
    texts = {str(old) for values in (lines, *replacements.values()) for old in values}
    values = (value for each in found for row in each.rows for value in row.values())
    return texts | {value for value in values if isinstance(value, str)}
