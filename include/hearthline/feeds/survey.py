"""Inspect a month's folder before loading: each file's feed, layout, checksum and faults."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hearthline.errors import Refusal
from hearthline.feeds.claims import Claim, File, UnreadFile, Unrecognised
from hearthline.feeds.extract import Extract
from hearthline.feeds.layouts import layouts_in_force
from hearthline.feeds.listing import checksum_of, listing, refuse_large_delivery
from hearthline.feeds.manifest import against_manifest, is_manifest
from hearthline.feeds.names import hide_lines
from hearthline.feeds.sources import reading
from hearthline.feeds.whole_feeds import across_files
from hearthline.settings.feeds import ReadingSettings

_TABLE_LOG = re.compile(r"(^|.*/)(?:_delta_log/|\.hoodie/|metadata/[^/]*\.metadata\.json$)")


def survey(
    folder: Path,
    settings: ReadingSettings,
    only: str | None = None,
    required: tuple[str, ...] = ("cdr", "subscribers"),
) -> list[Extract]:
    """Every extract of a delivery, by name, or a refusal that says what to mend.

    With `only`, that feed's readable files, whatever is wrong with the rest of the delivery.
    """
    listed = listing(folder)
    claims: list[Claim] = []
    if only:
        for file in _files(folder, listed, settings):
            with suppress(Refusal):
                claims += file.claims() if file.may_hold(only) else []
        return [claim.extract for claim in claims if claim.extract.feed == only]
    refuse_large_delivery(folder, sum(size for _, size, _ in listed))
    _refuse_tables_with_history(folder, listed, settings)
    unread: list[UnreadFile] = []
    for file in _files(folder, listed, settings):
        try:
            claims += file.claims()
        except Unrecognised as error:
            unread += error.files
    if unread:
        raise Unrecognised(unread)
    for feed in required:
        _require(feed, folder, claims, settings)
    claims = against_manifest(
        folder, [name for name, *_ in listed], _with_checksums(folder, claims)
    )
    extracts = across_files(folder, claims, settings)
    quiet_for = time.time() - max((each.modified_ns for each in extracts), default=0) / 1e9
    time.sleep(min(max(settings.settle_seconds - quiet_for, 0), settings.settle_seconds))
    return [
        extract.with_faults(extract.growth(folder / claim.real_name))
        for claim, extract in zip(claims, extracts, strict=True)
    ]


def ignored(folder: Path, settings: ReadingSettings) -> list[str]:
    """The files of a delivery that are not read."""
    return [file.shown() for file in _files(folder, listing(folder), settings) if not file.claims()]


def unread_files(folder: Path, settings: ReadingSettings) -> list[UnreadFile]:
    """The files that no layout reads, whether or not that stops the delivery, less any notes."""
    found = []
    for file in _files(folder, listing(folder), settings):
        try:
            if not (file.claims() or file.is_passed_over() or file.is_marker()):
                found.append(UnreadFile(file.name, file.shown(), ""))
        except Unrecognised as error:
            found += error.files
        except Refusal:
            found.append(UnreadFile(file.name, file.shown(), "cannot be read"))
    return found


def feeds_in(
    folder: Path, settings: ReadingSettings, listed: list[tuple[str, int, int]]
) -> set[str]:
    """The feeds that these files of the folder's listing hold, whatever the delivery lacks."""
    files = _files(folder, listed, settings)
    return {claim.extract.feed for file in files for claim in file.claims()}


def _files(
    folder: Path, listed: list[tuple[str, int, int]], settings: ReadingSettings
) -> Iterator[File]:
    """One at a time, since each holds its first rows."""
    if not folder.is_dir():
        raise Refusal(f"There is no folder {folder}. Put the month's extracts there.")
    layouts = layouts_in_force(settings)
    for position, (name, size, modified_ns) in enumerate(listed):
        if not is_manifest(name):
            yield File(folder, position, name, size, modified_ns, layouts, settings)


def _refuse_tables_with_history(
    folder: Path, listed: list[tuple[str, int, int]], settings: ReadingSettings
) -> None:
    """Such a table's folder keeps the files that it has removed, which would be read as live."""
    roots = tuple({found[1] for name, *_ in listed if (found := _TABLE_LOG.match(name))})
    for file in _files(folder, listed, settings) if roots else ():
        is_inside = file.name.startswith(roots) and file.name.endswith(".parquet")
        if is_inside and not file.is_passed_over():
            root = max(filter(file.name.startswith, roots), key=len)
            raise Refusal(
                f"{folder / hide_lines(root)} is a Delta, Iceberg or Hudi table, whose folder "
                "keeps old files too. Export the table as plain Parquet or CSV, and deliver that."
            )


def _require(feed: str, folder: Path, claims: list[Claim], settings: ReadingSettings) -> None:
    if any(claim.extract.feed == feed for claim in claims):
        return
    layouts = layouts_in_force(settings)
    owned = [claim.extract.layout for claim in claims if layouts[claim.extract.layout].owner]
    other_way = (
        f"set owners_are_subscribers = true under [layouts.{owned[0]}]"
        if owned
        else "describe your files under [layouts]"
    )
    raise Refusal(
        f"{folder} has no {feed} feed. Add a file whose name starts with {feed}, "
        f"or {other_way} in hearthline.toml."
    )


def _with_checksums(folder: Path, claims: list[Claim]) -> list[Claim]:
    def with_checksum(claim: Claim) -> Claim:
        with reading(claim.extract.name):
            checksum = checksum_of(folder / claim.real_name)
        return replace(claim, extract=claim.extract.model_copy(update={"checksum": checksum}))

    found: list[Claim] = []
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(claims), 1000):  # a waiting job takes 2 kB
            found += pool.map(with_checksum, claims[start : start + 1000])
    return found
