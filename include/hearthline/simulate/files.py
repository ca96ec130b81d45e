"""Write a simulated city: its extracts in `inbox/`, and its ground truth in `truth/`."""

import shutil
from collections.abc import Callable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hearthline.errors import Refusal
from hearthline.months import add_months
from hearthline.simulate import registers
from hearthline.simulate.changes import advance
from hearthline.simulate.cities import City
from hearthline.simulate.contacts import Contacts
from hearthline.simulate.days import Month
from hearthline.simulate.event_feed import UNQUOTED, EventFeed
from hearthline.simulate.network import RadioNetwork
from hearthline.simulate.people import NONE, CityPeople
from hearthline.simulate.sims import Sims
from hearthline.simulate.traits import Traits

FOLDERS = ("inbox", "truth")
MANIFEST = "simulated.txt"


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
    rng, traits = np.random.default_rng(city.seed), Traits(city.seed)
    people = CityPeople(city, first, rng)
    contacts, sims = Contacts(people, rng), Sims(people, first, traits)
    network = RadioNetwork(people, traits)
    cdr, locations = (EventFeed(name, city, traits) for name in ("cdr", "locations"))
    (out / "truth").mkdir()
    for step in range(months):
        month = add_months(first, step)
        changes = advance(people, first, month, traits)
        dialling = sims.month(changes)
        lines, at_bank = dialling.lines, sims.bank_numbers()
        folder = out / "inbox" / f"{month:%Y-%m}"
        folder.mkdir(parents=True)

        listed = registers.listed_lines(people, lines, changes.days)
        _write(out / "truth" / f"{month:%Y-%m}", registers.truth(people, lines, listed, at_bank))
        _write(folder / "subscribers", registers.subscribers(people, lines, listed, traits))
        _write(folder / "bank", registers.bank(people, at_bank, rng))
        if city.antennas_feed:
            last_day = changes.start + changes.days - 1
            _write(folder / "antennas", network.cells.feed(changes.start, last_day))

        numbers = registers.hexadecimal(np.concatenate([lines.number, contacts.outside_numbers]))
        antennas = network.cells.names
        with cdr.delivery(folder, changes.days), locations.delivery(folder, changes.days):
            for calls, sightings in Month(people, contacts, network, changes, dialling, rng):
                cdr.write(
                    calls.second,
                    caller=numbers.take(calls.caller),
                    callee=numbers.take(calls.callee),
                    started_at=np.datetime64(month, "s") + calls.second,
                    kind=pc.if_else(calls.is_text, "sms", "voice"),
                    duration_s=pa.array(calls.seconds, mask=calls.is_text),
                    antenna=antennas.take(pa.array(calls.antenna, mask=calls.antenna == NONE)),
                )
                if city.sightings:
                    locations.write(
                        sightings.second,
                        line=numbers.take(sightings.line),
                        observed_at=np.datetime64(month, "s") + sightings.second,
                        antenna=antennas.take(sightings.antenna),
                    )
                on_day()


def _write(stem: Path, table: pa.Table) -> None:
    csv.write_csv(table, stem.with_suffix(".csv"), UNQUOTED)
