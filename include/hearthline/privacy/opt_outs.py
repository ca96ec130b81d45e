"""Read a delivery's opt-out list, whatever is wrong with the rest of the delivery."""

from datetime import date

import pyarrow as pa

from hearthline.feeds.reader import Reader
from hearthline.feeds.survey import survey
from hearthline.lifecycle.inbox import folder_of
from hearthline.settings import Settings
from hearthline.summaries.staging import signed


def read_opt_outs(settings: Settings, month: date, barred: list[int]) -> dict[int, bool]:
    """Whether each listed key's opt-out is lifted. One that is listed both ways stays out.

    A number that the first release spelled another way is listed under all of its keys.
    """
    folder, rows = folder_of(settings, month), []
    respelled: dict[int, int] = {}
    for extract in survey(folder, settings, only="opt_out"):
        reader = Reader(folder, extract, month, settings, [key % 2**64 for key in barred])
        rows += list(reader)
        respelled |= reader.respelled
    if not rows:
        return {}
    listed = pa.concat_tables(rows).group_by("key").aggregate([("lifted", "all")])
    wishes = dict(zip(listed["key"].to_pylist(), listed["lifted_all"].to_pylist(), strict=True))
    wishes |= {now: wishes[former] for former, now in respelled.items() if former in wishes}
    wishes |= {former: wishes[now] for former, now in respelled.items() if now in wishes}
    return dict(zip(signed(wishes).tolist(), wishes.values(), strict=True))
