"""The register of persons, to and from a build's `persons` table.

Only the rows that say something are stored. Every other line is a person of its own.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.graph.lookups import Words, words
from hearthline.graph.window import NO_DATE, Int32s
from hearthline.people.persons import People
from hearthline.people.register import Register, month_number
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables import graph
from hearthline.warehouse.tables.partitioned import Owner

_JANUARY_1970 = 12 * 1970


def store_people(store: Store, build: Owner, people: People) -> None:
    rows = people.notable()
    days = pa.array(rows.activated_on, mask=rows.activated_on == NO_DATE)
    columns = {
        "key": rows.key,
        "person": rows.person,
        "chain": rows.chain,
        "stated": pa.array(rows.stated, mask=rows.stated == 0),
        "first_month": _as_dates(rows.since),
        "last_month": _as_dates(rows.until),
        "activated_on": days.cast(pa.date32()),
        "reissued": rows.reissued,
    }
    store.replace(graph.persons, build, pa.table(columns))


def read_register(store: Store, build: Owner, keys: Words) -> Register:
    """The build's register. Its first rows are those of `keys`, in that order."""
    rows = store.read(graph.persons.scan(build))
    stored = Register(
        key=words(rows["key"]),
        since=_as_months(rows["first_month"]),
        until=_as_months(rows["last_month"]),
        activated_on=rows["activated_on"].cast(pa.int32()).fill_null(NO_DATE).to_numpy(),
        reissued=rows["reissued"].to_numpy(),
        stated=words(rows["stated"].fill_null(0)),
        chain=words(rows["chain"]),
        person=words(rows["person"]),
    )
    return stored.led_by(Register.of_lines(keys, month_number(build.month)))


def read_people(store: Store, build: Owner, subscribers: Words, *former: Words) -> People:
    """The build's persons. To merge a window, give its former lines too."""
    keys = np.concatenate([subscribers, *former])
    return People.of(read_register(store, build, keys), len(subscribers))


def _as_dates(months: Int32s) -> pa.Array:
    days = (months - _JANUARY_1970).astype("datetime64[M]").astype("datetime64[D]")
    return pa.array(days, mask=months == 0)


def _as_months(dates: pa.ChunkedArray) -> Int32s:
    months: NDArray = dates.to_numpy().astype("datetime64[M]")
    return np.where(np.isnat(months), 0, months.astype(np.int64) + _JANUARY_1970).astype(np.int32)
