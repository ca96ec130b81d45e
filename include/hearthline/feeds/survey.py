"""Which feed each file of a delivery holds, and what is wrong with it as a file."""

import hashlib
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from hearthline.errors import Refusal
from hearthline.feeds import sources
from hearthline.feeds.blocks import CutShort, Head, Shape
from hearthline.feeds.layouts import Misfit, built_in, fit, layouts_in_force, wanted
from hearthline.feeds.listing import listing, matches, stamp
from hearthline.feeds.manifest import is_manifest, read_manifest
from hearthline.settings.feeds import Feed, Layout, ReadingSettings

_REQUIRED = ("cdr", "subscribers")
_MAY_HAVE_NO_ROWS = ("opt_out", "corrections", "known_households")
_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload", "._copying_")
_NEVER_DATA = re.compile(
    r"(^|/)(\.|~\$|__macosx/|_success$|readme|license)"
    r"|\.(md5|sha\d*(sum)?|crc|sig|asc|done|ok|ready|log|md|pdf|docx?|html?|toml|ya?ml)$"
)
_NAMED_LIKE_DATA = re.compile(
    r"(?<![a-z])(cdr|calls?|sms|subscriber|bank|location|antenna|household|opt.?out|correction)"
)
_TOO_BIG_FOR_A_NOTE = 1 << 20


class Extract(BaseModel, frozen=True):
    """One feed's rows in one file. A file may hold two feeds, so `name` and `feed` identify it."""

    name: str
    feed: Feed
    layout: str
    size: int
    modified_ns: int
    checksum: str = ""
    manifest_rows: int | None = None
    faults: dict[str, str] = {}
    # None when no table is read: the file has none, or only its name counts, as a subscriber.
    shape: Shape | None = None

    def describe(self) -> str:
        """How the file is read, for a person who is trying a new feed."""
        if not self.shape:
            return "; ".join(self.faults.values()) or "the line in the file's name"
        header, used = self.shape.header, self.shape.used
        sources = {f: " + ".join(header[at] for at in c) for f, c in self.shape.fields.items()}
        fields = [
            field if field == name else f"{field} from {name}" for field, name in sources.items()
        ]
        unused = [name for at, name in enumerate(header) if name and at not in used]
        return ", ".join(fields) + (f"; not read: {', '.join(unused)}" if unused else "")


def survey(folder: Path, settings: ReadingSettings) -> list[Extract]:
    """Every extract of a delivery, by name, or a refusal that says what to mend."""
    extracts, _ = _sort_files(folder, settings)
    for feed in _REQUIRED:
        if all(extract.feed != feed for extract in extracts):
            raise Refusal(_describe_missing(feed, folder, extracts, settings))
    names = sorted({extract.name for extract in extracts if extract.checksum == ""})
    with ThreadPoolExecutor(4) as pool:
        checksums = dict(zip(names, pool.map(lambda n: _checksum(folder, n), names), strict=True))
    quiet_for = time.time() - max(extract.modified_ns for extract in extracts) / 1e9
    time.sleep(min(max(settings.settle_seconds - quiet_for, 0), settings.settle_seconds))
    extracts = [
        extract.model_copy(
            update={
                "checksum": checksums[extract.name],
                "faults": extract.faults | growth(folder, extract),
            }
        )
        for extract in extracts
    ]
    return _against_manifest(folder, extracts)


def ignored(folder: Path, settings: ReadingSettings) -> list[str]:
    """The files of a delivery that are not read."""
    return _sort_files(folder, settings)[1]


def growth(folder: Path, extract: Extract) -> dict[str, str]:
    """The fault of a file that has changed since it was listed, if it has."""
    if stamp(folder / extract.name) == (extract.size, extract.modified_ns):
        return {}
    return {"file_growing": f"{extract.name} changed while it was being read"}


def _sort_files(folder: Path, settings: ReadingSettings) -> tuple[list[Extract], list[str]]:
    if not folder.is_dir():
        raise Refusal(f"There is no folder {folder}. Put the month's extracts there.")
    layouts = layouts_in_force(settings)
    extracts, others = [], []
    for name, size, modified_ns in listing(folder):
        if is_manifest(name):
            continue
        unwanted = _NEVER_DATA.search(name.lower()) or matches(name, settings.ignore_files)
        file = _File(folder, name, size, modified_ns, layouts, settings)
        found = [] if unwanted else file.extracts()
        extracts += found
        others += [] if found else [name]
    return extracts, others


class _File:
    """The choice of layouts for one file."""

    def __init__(
        self,
        folder: Path,
        name: str,
        size: int,
        modified_ns: int,
        layouts: dict[str, Layout],
        settings: ReadingSettings,
    ) -> None:
        self.path, self.name, self.size, self.modified_ns = folder / name, name, size, modified_ns
        self.layouts, self.settings = layouts, settings
        self.is_table = name.lower().endswith(sources.TABLE_SUFFIXES)
        self._heads: dict[tuple[str | None, ...], list[Head]] = {}

    def extracts(self) -> list[Extract]:
        """One for each feed that the user's layouts find here, or else one by a built-in layout."""
        whole = self.name.rpartition(".")[0] if self.name.lower().endswith(_UNFINISHED) else ""
        claims = [
            name
            for name, layout in self.layouts.items()
            if matches(whole or self.name, layout.files or [])
            and (self.is_table or whole or self._own_files(name))
        ]
        by_name = [name for name in claims if self.layouts[name].files != ["*"]]
        if whole and by_name:
            return [self._extract(by_name[0], file_growing="is still being copied")]
        found: dict[str, list[Extract]] = {}
        misfits = {}
        for name in claims:
            feed = str(self.layouts[name].feed)
            if feed in found or (found and name in built_in()):
                continue
            try:
                found[feed] = self._read_with(name, named=name in by_name)
            except Misfit as misfit:
                misfits[name] = misfit
        if not found:
            self._refuse_if_data({n: m for n, m in misfits.items() if n in by_name or m.found > 2})
        return [extract for extracts in found.values() for extract in extracts]

    def _own_files(self, layout: str) -> bool:
        return bool(self.settings.layouts.get(layout, Layout()).files)

    def _read_with(self, name: str, named: bool) -> list[Extract]:
        layout = self.layouts[name]
        try:
            heads = self._heads_for(layout)
        except CutShort:
            if not named:
                raise Refusal(f"{self.name} is cut short. Have it sent again.") from None
            return [self._extract(name, file_truncated="is cut short")]
        if not heads and named:
            return [self._extract(name, file_empty="is empty")]
        shape = fit(heads, layout, *wanted(layout, self.settings))
        extracts = [self._extract(name, shape)]
        if layout.owners_are_subscribers:
            extracts.append(self._extract(name).model_copy(update={"feed": "subscribers"}))
        return extracts

    def _heads_for(self, layout: Layout) -> list[Head]:
        options = (layout.encoding, layout.delimiter, layout.sheet)
        if options not in self._heads:
            with sources.reading(self.name):
                self._heads[options] = sources.heads(self.path, layout)
        return self._heads[options]

    def _extract(self, layout: str, shape: Shape | None = None, **faults: str) -> Extract:
        feed = self.layouts[layout].feed
        assert feed
        if shape and feed not in _MAY_HAVE_NO_ROWS and not self.layouts[layout].owner:
            rows = (
                line
                for head in self._heads_for(self.layouts[layout])
                if (head.delimiter, head.sheet) == (shape.delimiter, shape.sheet)
                for line, _ in head.rows
            )
            if max(rows) <= shape.lines_above:
                faults["file_empty"] = "has a header and no rows"
        return Extract(
            name=self.name,
            feed=feed,
            layout=layout,
            size=self.size,
            modified_ns=self.modified_ns,
            faults={check: f"{self.name} {problem}" for check, problem in faults.items()},
            shape=shape,
        )

    def _refuse_if_data(self, misfits: dict[str, Misfit]) -> None:
        remedy = "describe it under [layouts] in hearthline.toml, or add it to `ignore_files`"
        if misfits:
            name = max(misfits, key=lambda name: misfits[name].found)
            raise Refusal(
                f"{self.name} {misfits[name]}, so it does not fit the layout {name}. "
                f"Mend the file, {remedy}."
            )
        if self._is_plainly_data():
            raise Refusal(
                f"{self.name} looks like data, but no layout reads it. Send it as .csv, .csv.gz, "
                f".parquet or .xlsx under a name that starts with its feed's, {remedy}."
            )

    def _is_plainly_data(self) -> bool:
        if _NAMED_LIKE_DATA.search(self.name.lower()) or self.size > _TOO_BIG_FOR_A_NOTE:
            return True
        if not self.is_table or self.name.lower().endswith(".txt"):
            return self.name.lower().endswith(_UNFINISHED)
        for layout in self.layouts.values():
            with suppress(Misfit):
                fit(self._heads_for(layout), layout, *wanted(layout, self.settings))
                return True
        return not self.size


def _describe_missing(
    feed: str, folder: Path, extracts: list[Extract], settings: ReadingSettings
) -> str:
    layouts = layouts_in_force(settings)
    owned = [extract.layout for extract in extracts if layouts[extract.layout].owner]
    other_way = (
        f"set owners_are_subscribers = true under [layouts.{owned[0]}]"
        if owned
        else "describe your files under [layouts]"
    )
    return (
        f"{folder} has no {feed} feed. Add a file whose name starts with {feed}, "
        f"or {other_way} in hearthline.toml."
    )


def _checksum(folder: Path, name: str) -> str:
    with sources.reading(name), (folder / name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _against_manifest(folder: Path, extracts: list[Extract]) -> list[Extract]:
    """Files that are listed and missing become a fault of the first extract."""
    names = [name for name, _, _ in listing(folder)]
    manifests = [read_manifest(folder / name) for name in names if is_manifest(name)]
    if not manifests:
        return extracts
    promises = {name: promise for manifest in manifests for name, promise in manifest.items()}
    missing = sorted(set(promises) - set(names))
    checked = []
    for extract in extracts:
        promise = promises.get(extract.name)
        broken = promise.broken_by(extract.size, extract.checksum) if promise else None
        problem = broken if promise else "is not in the manifest"
        problems = [f"{extract.name} {problem}"] if problem else []
        if missing and not checked:
            problems.append(f"the manifest lists missing files: {', '.join(missing[:20])}")
        faults = extract.faults | ({"manifest": "; ".join(problems)} if problems else {})
        rows = promise.rows if promise else None
        checked.append(extract.model_copy(update={"faults": faults, "manifest_rows": rows}))
    return checked
