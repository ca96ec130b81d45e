"""A month's evidence straight from an inbox, by the pipeline's own code but with no Postgres."""

import tempfile
from datetime import date
from pathlib import Path

from hearthline.feeds.survey import survey
from hearthline.graph.gather import Evidence, gather
from hearthline.graph.sources import Sources
from hearthline.graph.summaries import summarise_delivery
from hearthline.graph.totals import total_window
from hearthline.months import add_months, month_range
from hearthline.settings import Settings
from hearthline.steps.staging import Stage, key_table
from hearthline.workspace import WHOLE, FolderShelf, workspace

NOBODY = key_table([])


def read_window(inbox: Path, month: date, settings: Settings | None = None) -> Evidence:
    with tempfile.TemporaryDirectory() as home:
        settings = (settings or Settings()).model_copy(update={"home": Path(home)})
        shelf = FolderShelf(Path(home))
        deliveries: dict[date, int] = {}
        for delivered in month_range(add_months(month, 1 - settings.window.bank_months), month):
            folder = inbox / f"{delivered:%Y-%m}"
            if not folder.is_dir():
                continue
            delivery = deliveries[delivered] = len(deliveries) + 1
            with workspace(settings, shelf) as work:
                stage = Stage(work, delivery, delivered, 1, settings)
                stage.begin()
                for number, extract in enumerate(survey(folder, settings)):
                    stage.add(folder, number, extract, NOBODY)
                summarise_delivery(work, delivery, delivered, WHOLE, settings)
        sources = Sources(0, month, deliveries, None)
        with workspace(settings, shelf) as work:
            work.write("left_out", sources.build, NOBODY)
            total_window(work, sources, WHOLE, settings)
            return gather(work, sources, settings)
