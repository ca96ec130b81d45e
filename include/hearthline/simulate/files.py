"""A planted city as files: `inbox/` in the default layout of the feeds, and `truth/`."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator
from numpy.typing import NDArray
from pyarrow import csv

from hearthline.errors import Refusal
from hearthline.months import add_months
from hearthline.simulate.cities import City
from hearthline.simulate.contacts import Contacts
from hearthline.simulate.days import DAY, Month
from hearthline.simulate.land import Ints
from hearthline.simulate.people import NONE, People

FOLDERS = ("inbox", "truth")
MANIFEST = "simulated.txt"
UNQUOTED = csv.WriteOptions(quoting_style="none", quoting_header="none", batch_size=16_384)


def write_city(
    out: Path, city: City, first: date, months: int, on_day: Callable[[], object] = lambda: None
) -> None:
    """Write `months` months, replacing an earlier simulation in `out` but never anything else.

    `on_day` is called as each simulated day is written.
    """
    _refuse_other_data(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".simulating-", dir=out) as name:
            draft = Path(name)
            _write_months(draft, city, first, months, on_day)
            _refuse_other_data(out)
            for folder in FOLDERS:
                if (out / folder).exists():
                    shutil.rmtree(out / folder)
            (out / MANIFEST).write_text("\n".join(_contents(draft)))
            for folder in FOLDERS:
                (draft / folder).rename(out / folder)
    except OSError as error:
        raise Refusal(
            f"Could not write the city to {out}: {error.strerror or error}. "
            "Name a folder that you can write to, on a disk with room."
        ) from error


def _contents(out: Path) -> list[str]:
    """Each file of the two folders, with enough about it to tell whether it has changed."""
    paths = [path for name in FOLDERS for path in (out / name, *(out / name).rglob("*"))]
    return sorted(
        f"{path.relative_to(out)} {path.lstat().st_size} {path.lstat().st_mtime_ns}"
        for path in paths
        if path.is_file() or path.is_symlink()
    )


def _refuse_other_data(out: Path) -> None:
    manifest = out / MANIFEST
    ours = manifest.read_text().splitlines() if manifest.is_file() else []
    for entry in sorted(set(_contents(out)) - set(ours)):
        raise Refusal(
            f"{out} holds {entry.rsplit(' ', 2)[0]}, which the simulator did not write or which "
            "has changed since. Nothing was overwritten: name a new folder."
        )


def _write_months(
    out: Path, city: City, first: date, months: int, on_day: Callable[[], object]
) -> None:
    rng = np.random.default_rng(city.seed)
    people = People(city, first, rng)
    contacts = Contacts(people, rng)
    (out / "truth").mkdir()
    for step in range(months):
        month = add_months(first, step)
        if step:
            people.live_through(month)
        folder = out / "inbox" / f"{month:%Y-%m}"
        folder.mkdir(parents=True)
        lines = _hex(np.concatenate([people.number, contacts.outside_numbers]))
        tables = _registers(people, lines, rng)
        csv.write_csv(tables.pop("truth"), out / "truth" / f"{month:%Y-%m}.csv", UNQUOTED)
        for feed, table in tables.items():
            csv.write_csv(table, folder / f"{feed}.csv", UNQUOTED)

        days, antennas = Month(people, contacts, month, rng), tables["antennas"]["antenna"]
        with ExitStack() as stack:
            cdr = _Feed(folder / "cdr", city.files, days.days, stack)
            locations = _Feed(folder / "locations", city.files, days.days, stack)
            for calls, sightings in days:
                cdr.write(
                    calls.second,
                    caller=lines.take(calls.caller),
                    callee=lines.take(calls.callee),
                    started_at=np.datetime64(month, "s") + calls.second,
                    kind=pc.if_else(calls.is_text, "sms", "voice"),
                    duration_s=pa.array(calls.seconds, mask=calls.is_text),
                    antenna=antennas.take(pa.array(calls.antenna, mask=calls.antenna == NONE)),
                )
                if city.sightings:
                    locations.write(
                        sightings.second,
                        line=lines.take(sightings.person),
                        observed_at=np.datetime64(month, "s") + sightings.second,
                        antenna=antennas.take(sightings.antenna),
                    )
                on_day()


def _hex(numbers: NDArray[np.uint64]) -> pa.Array:
    """Each row of numbers as one string of hexadecimal digits."""
    digits = np.frombuffer(numbers.tobytes().hex().encode(), f"S{16 * numbers.shape[1]}")
    return pa.array(digits, pa.large_binary()).cast(pa.large_string())


def _registers(people: People, lines: pa.Array, rng: Generator) -> dict[str, pa.Table]:
    """The month's small tables. Their order and the accounts' names give no home away."""
    land = people.land
    shuffled = np.argsort(people.number[:, 0])
    ours, clients = shuffled[people.subscribed[shuffled]], shuffled[people.banked[shuffled]]
    account = people.account[ours]
    scrambled = (account + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return {
        "subscribers": pa.table(
            {
                "line": lines.take(ours),
                "account": pc.if_else(account == NONE, None, _hex(scrambled[:, None])),
                "activated_on": people.activated_on[ours],
                "broadband": pc.if_else(people.broadband[ours], "yes", "no"),
            }
        ),
        "bank": pa.table(
            {
                "line": lines.take(clients),
                "income": (people.income[clients] * rng.lognormal(0, 0.2, len(clients))).round(2),
                "age": people.age[clients],
            }
        ),
        "antennas": pa.table(
            {
                "antenna": [f"A{index}" for index in range(land.antennas)],
                "latitude": (10 + land.row * 0.004).round(3),
                "longitude": (20 + land.column * 0.004).round(3),
            }
        ),
        "truth": pa.table(
            {
                "line": lines.take(ours),
                "household": people.home[ours],
                "income": people.income[ours].round(2),
                "banked": people.banked[ours],
            }
        ),
    }


class _Feed:
    """A feed's files, each of which takes an equal stretch of the month."""

    def __init__(self, stem: Path, files: int, days: int, stack: ExitStack) -> None:
        suffixes = [f"-{index + 1:03}" for index in range(files)] if files > 1 else [""]
        self._paths = [stem.with_name(f"{stem.name}{suffix}.csv") for suffix in suffixes]
        self._borders = np.linspace(0, days * DAY, files + 1)
        self._stack = stack
        self._writers: dict[Path, csv.CSVWriter] = {}

    def write(self, second: Ints, **columns: object) -> None:
        rows, edges = pa.table(columns), np.searchsorted(second, self._borders)
        for path, start, stop in zip(self._paths, edges[:-1], edges[1:], strict=True):
            if path not in self._writers:
                writer = csv.CSVWriter(path, rows.schema, write_options=UNQUOTED)
                self._writers[path] = self._stack.enter_context(writer)
            if stop > start:
                self._writers[path].write(rows[start:stop])
