"""Which feed each file of a delivery holds, and what is wrong with it as a file."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from hearthline.errors import Refusal
from hearthline.feeds.claims import File
from hearthline.feeds.extract import Extract, hide_number
from hearthline.feeds.layouts import layouts_in_force
from hearthline.feeds.listing import file_names, listing
from hearthline.feeds.manifest import is_manifest, read_manifest
from hearthline.feeds.sources import reading
from hearthline.settings.feeds import ReadingSettings

_Found = list[tuple[File, Extract]]


def survey(folder: Path, settings: ReadingSettings, only: str | None = None) -> list[Extract]:
    """Every extract of a delivery, by name, or a refusal that says what to mend.

    With `only`, that feed's readable files, whatever is wrong with the rest of the delivery.
    """
    files = _files(folder, settings)
    if only:
        found: _Found = []
        for file in files:
            with suppress(Refusal):
                extracts = file.extracts() if file.may_hold(only) else []
                found += [(file, extract) for extract in extracts if extract.feed == only]
        return [extract for _, extract in found]
    found = [(file, extract) for file in files for extract in file.extracts()]
    for feed in ("cdr", "subscribers"):
        _require(feed, folder, found)
    found = _against_manifest(folder, _with_checksums(found))
    quiet_for = time.time() - max(file.modified_ns for file, _ in found) / 1e9
    time.sleep(min(max(settings.settle_seconds - quiet_for, 0), settings.settle_seconds))
    return [_with_faults(extract, extract.growth(folder / file.name)) for file, extract in found]


def ignored(folder: Path, settings: ReadingSettings) -> list[str]:
    """The files of a delivery that are not read."""
    return [file.shown for file in _files(folder, settings) if not file.extracts()]


def _files(folder: Path, settings: ReadingSettings) -> list[File]:
    if not folder.is_dir():
        raise Refusal(f"There is no folder {folder}. Put the month's extracts there.")
    layouts = layouts_in_force(settings)
    return [
        File(folder, position, name, size, modified_ns, layouts, settings)
        for position, (name, size, modified_ns) in enumerate(listing(folder))
        if not is_manifest(name)
    ]


def _require(feed: str, folder: Path, found: _Found) -> None:
    if any(extract.feed == feed for _, extract in found):
        return
    owned = [extract.layout for file, extract in found if file.layouts[extract.layout].owner]
    other_way = (
        f"set owners_are_subscribers = true under [layouts.{owned[0]}]"
        if owned
        else "describe your files under [layouts]"
    )
    raise Refusal(
        f"{folder} has no {feed} feed. Add a file whose name starts with {feed}, "
        f"or {other_way} in hearthline.toml."
    )


def _with_checksums(found: _Found) -> _Found:
    def checksum(file: File) -> str:
        with reading(file.shown), (file.folder / file.name).open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()

    files = {file.name: file for file, _ in found}
    with ThreadPoolExecutor(4) as pool:
        sums = dict(zip(files, pool.map(checksum, files.values()), strict=True))
    return [(file, each.model_copy(update={"checksum": sums[file.name]})) for file, each in found]


def _against_manifest(folder: Path, found: _Found) -> _Found:
    """Files that are listed and missing become a fault of the first extract."""
    names = file_names(folder)
    manifests = [read_manifest(folder / name) for name in names if is_manifest(name)]
    if not manifests:
        return found
    promises = {name: promise for manifest in manifests for name, promise in manifest.items()}
    missing = [hide_number(name, "(a number)") for name in sorted(set(promises) - set(names))]
    checked: _Found = []
    for file, extract in found:
        promise = promises.get(file.name)
        problem = promise.broken_by(extract) if promise else "is not in the manifest"
        problems = [f"{extract.name} {problem}"] if problem else []
        if missing and not checked:
            problems.append(f"the manifest lists missing files: {', '.join(missing[:20])}")
        extract = extract.model_copy(update={"manifest_rows": promise.rows if promise else None})
        faults = {"manifest": "; ".join(problems)} if problems else {}
        checked.append((file, _with_faults(extract, faults)))
    return checked


def _with_faults(extract: Extract, faults: dict[str, str]) -> Extract:
    return extract.model_copy(update={"faults": extract.faults | faults})
