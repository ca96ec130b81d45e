"""Drop what was delivered longer ago than `retention_months`. Published tables stay."""

from hearthline.errors import Refusal
from hearthline.months import add_months
from hearthline.settings import Settings
from hearthline.steps.task import STORED_DATA
from hearthline.warehouse import builds
from hearthline.warehouse.connection import connect, hold
from hearthline.warehouse.frames import Frames

EVENT_FRAMES = [
    "cdr", "locations", "pairs", "places", "stray_calls", "stray_sightings",
    "subscribers", "lines", "roll",
]  # fmt: skip

# A frame is emptied, not removed: the window after it reads it still, and finds no rows.
_OLD_FRAMES = """
    SELECT owner, frame, min(part) FROM hearthline.frames JOIN (
        SELECT id, month FROM hearthline.deliveries
        UNION ALL SELECT id, month FROM hearthline.builds
    ) AS owners ON id = owner
    WHERE month < %s AND frame = ANY(%s) AND writer <> 'retention' GROUP BY owner, frame
"""


def apply_retention(settings: Settings) -> str:
    if not settings.retention_months:
        raise Refusal("Retention is off. Set retention_months to the number of months to keep.")
    with connect(settings) as pg:
        hold(pg, STORED_DATA)
        # Counted from the newest month that needs no recomputing, so that none is stranded.
        sound = builds.where(
            pg, "id IN (SELECT build_id FROM hearthline.served WHERE NOT is_stale)"
        )
        if not sound:
            return "Nothing is published, so nothing is old."
        first = add_months(sound[-1].month, 1 - settings.retention_months)
        first_bank = add_months(first, min(0, settings.window.months - settings.window.bank_months))
        with pg.transaction():
            pg.execute("UPDATE hearthline.deliveries SET expired = true WHERE month < %s", [first])
            for before, names in ((first, EVENT_FRAMES), (first_bank, ["bank"])):
                for owner, frame, part in pg.execute(_OLD_FRAMES, [before, names]).fetchall():
                    Frames(pg, "retention").empty(owner, frame, part)
    return f"Events before {first:%Y-%m} and incomes before {first_bank:%Y-%m} are dropped."
