"""Remove a person from everything stored, and keep them out from then on."""

from hearthline.households.identity import ids_founded_by
from hearthline.settings import Settings
from hearthline.steps.lookup import identify
from hearthline.steps.task import STORED_DATA
from hearthline.warehouse import erasure, left_out
from hearthline.warehouse.connection import connect, hold
from hearthline.warehouse.tidy import tidy
from hearthline.workspace import scratch_folder


def erase(settings: Settings, line: str) -> str:
    with connect(settings) as pg, scratch_folder(settings):  # which sweeps killed tasks' files
        key, spellings = identify(pg, settings, line)
        trace = erasure.Trace.of(key, spellings, ids_founded_by(key))
        hold(pg, STORED_DATA)
        tidy(pg)
        with pg.transaction():
            left_out.record_erasure(pg, key)
            erasure.discard_unpublished(pg)
            heirs = erasure.erase_results(pg, trace)
            found = erasure.erase_frames(pg, trace, heirs)
            erasure.erase_file_names(pg, trace)
        erasure.vacuum(pg)
    if not found:
        return (
            "Nothing stored holds that line, so check how it is written. "
            "As written, it is left out of every delivery from now on."
        )
    return "The line is erased, and is left out of every delivery from now on."
