"""Match each file to the layouts that read it. A file with none is refused or passed over."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hearthline.errors import Refusal
from hearthline.feeds import sources
from hearthline.feeds.blocks import CutShort, Head, Shape
from hearthline.feeds.extract import Extract
from hearthline.feeds.headers import CERTAIN, Mismatch, fit
from hearthline.feeds.layouts import built_in, fields_of
from hearthline.feeds.listing import matches
from hearthline.feeds.names import HIDDEN, hide_lines
from hearthline.feeds.schemas import LINE_FIELDS
from hearthline.feeds.times import EITHER_ORDER
from hearthline.settings.feeds import Layout, ReadingSettings

UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload", "._copying_")
_MAY_HAVE_NO_ROWS = ("opt_out", "corrections", "known_households")
# Hidden files, checksums, signatures, and the markers of Spark and Hive.
_NEVER_DATA = re.compile(
    r"(^|/)(\.|~\$|__macosx/|_(success|(common_)?metadata|(started|committed)_\w+)$)"
    r"|\.(md5(sum)?|sha\d*(sum)?|cksum|crc|sig|p7s)$|_\$folder\$$"
)
# Read if a layout fits them, since some senders rename the data itself so. Otherwise passed over.
_MARKER = re.compile(r"[._/](done|ok|ready|completed?|success|fin|flag|trg|trigger|ctl)$")
_NOTE = re.compile(r"(readme|notes?)(\.txt|\.md)?$")
# Passed over unless they are named for a feed.
_DOCUMENT = re.compile(r"(^|/)license|\.(asc|log|md|pdf|docx?|html?|png|toml|ya?ml)$")
_NAMED_LIKE_DATA = re.compile(
    r"(?<![a-z])(cdr|call|voice|sms|subscriber|bank|location|antenna|household|opt.?out|correction)"
)
_TOO_BIG_FOR_A_NOTE = 1 << 20
_NAMED_IN_A_REFUSAL = 20


@dataclass(frozen=True)
class UnreadFile:
    """A file that no layout reads. `name` may hold a line, so only `shown` is printed."""

    name: str
    shown: str
    problem: str  # empty if the file is passed over, and does not stop the delivery


class Unrecognised(Refusal):
    """Files that look like data, and that no layout reads."""

    def __init__(self, files: list[UnreadFile]) -> None:
        self.files = files
        problems = [f"{file.shown} {file.problem}." for file in files[:_NAMED_IN_A_REFUSAL]]
        if more := len(files) - len(problems):
            problems.append(f"{more:,} more files are not read.")
        super().__init__(
            f"{' '.join(problems)} Mend each file, describe it under [layouts] in hearthline.toml, "
            "or add it to `ignore_files`. `hearthline check` prints a layout to start from."
        )

    def __reduce__(self) -> tuple[type, tuple[list[UnreadFile]]]:
        return type(self), (self.files,)


@dataclass(frozen=True)
class Claim:
    """A layout's match to a file: the extract, and what the file's first rows showed."""

    extract: Extract
    real_name: str
    fields: tuple[str, ...] = ()
    has_dates_in_either_order: bool = False


@dataclass
class File:
    """A file of a delivery, `position` in its listing."""

    folder: Path
    position: int
    name: str
    size: int
    modified_ns: int
    layouts: dict[str, Layout]
    settings: ReadingSettings
    _heads: dict[str, list[Head]] = field(default_factory=dict)

    def shown(self, layout: Layout | None = None, shape: Shape | None = None) -> str:
        """The name without the line that owns the file, or any other that it may hold."""
        layouts = [layout] if layout else []
        if not layout and not self._is_named_for_a_feed(but_for_owners=True):
            layouts = [self.layouts[name] for name in self.settings.layouts]
        folders, slash, name = self.name.rpartition("/")
        mark, lines = f"(file {self.position + 1} by name)", []
        for each in layouts:
            if owner := each.owner and each.owner.search(name):
                name, lines = f"{name[: owner.start(1)]}{HIDDEN}{name[owner.end(1) :]}", [owner[1]]
                break
        if shape:
            columns = [at for each in LINE_FIELDS for at in shape.fields.get(each, [])]
            columns += shape.named.values() if layout and layout.sql else []
            rows = [[*row, *shape.partitions.values()] for row in _rows(shape)]
            cells = {row[at].strip() for row in rows for at in columns if at < len(row)}
            lines += [cell for cell in cells if len(cell) > 2]
        return hide_lines(folders + slash + name, mark, lines)

    def may_hold(self, feed: str) -> bool:
        return any(each.feed == feed and self._matches(each) for each in self.layouts.values())

    def is_passed_over(self) -> bool:
        if _NEVER_DATA.search(self.name.lower()) or matches(self.name, self.settings.ignore_files):
            return True
        if self._ends(".asc") and (self.folder / self.name).is_file():
            with sources.reading(self.shown()), (self.folder / self.name).open("rb") as file:
                if re.match(rb"\s*-----BEGIN PGP (SIGNATURE|PUBLIC KEY)", file.read(64)):
                    return True
        is_document = _DOCUMENT.search(self.name.lower()) or _NOTE.search(self.name.lower())
        return bool(is_document) and not self._is_named_for_a_feed()

    def is_marker(self) -> bool:
        """Whether it is a small marker or note, which is read only if it holds a feed's rows."""
        name = self.name.lower()
        # A list of opt-outs may be no more than a note, so that one is never passed over.
        is_note = _NOTE.search(name) and not self.may_hold("opt_out")
        return bool(is_note or _MARKER.search(name)) and self.size <= _TOO_BIG_FOR_A_NOTE

    def claims(self) -> list[Claim]:
        """One for each feed that the user's layouts find here, or else one by a built-in layout."""
        if self.is_passed_over():
            return []
        if self.is_marker():
            with suppress(Refusal):
                return [claim for claim in self._fitting()[0] if not claim.extract.faults]
            return []
        found, mismatches = self._fitting()
        if mismatches and not found:
            layout = max(mismatches, key=lambda name: mismatches[name].found)
            problem = f"{mismatches[layout]}, so it does not fit the layout {layout}"
            # A few shared column names don't make it a file that is named after its owner.
            nearest = self.layouts[layout]
            is_near = _by_name(nearest) or 2 * mismatches[layout].found > len(nearest.columns)
            shown = self.shown(nearest if is_near else None)
            raise Unrecognised([UnreadFile(self.name, shown, problem)])
        if not found and self._looks_like_data():
            problem = "looks like data, but no layout reads it"
            if not self._ends(*sources.TABLE_SUFFIXES):
                problem += " (the usual suffixes are .csv, .csv.gz, .parquet and .xlsx)"
            raise Unrecognised([UnreadFile(self.name, self.shown(), problem)])
        return found

    def _fitting(self) -> tuple[list[Claim], dict[str, Mismatch]]:
        found: list[Claim] = []
        mismatches, settled = {}, set()
        for name, layout in self.layouts.items():
            if layout.feed in settled or (found and name in built_in()) or not self._tries(name):
                continue
            try:
                found += self._read_with(name)
            except Mismatch as mismatch:
                if _by_name(layout) or mismatch.found > 2:
                    mismatches[name] = mismatch
                # A built-in layout must not stand in for one that lacks only a filter's column.
                if mismatch.found < CERTAIN:
                    continue
            settled.add(layout.feed)
        return found, mismatches

    def _ends(self, *suffixes: str) -> bool:
        return self.name.lower().endswith(suffixes)

    def _matches(self, layout: Layout) -> bool:
        name = self.name.rpartition(".")[0] if self._ends(*UNFINISHED) else self.name
        return matches(name, layout.files or [])

    def _is_named_for_a_feed(self, but_for_owners: bool = False) -> bool:
        return any(
            self._matches(each) or matches(Path(self.name).name, each.files or [])
            for name, each in self.layouts.items()
            if (_by_name(each) and not (but_for_owners and each.owner))
        )

    def _tries(self, name: str) -> bool:
        """Built-in patterns cover the usual suffixes; a user's cover whatever they match."""
        layout, own = self.layouts[name], self.settings.layouts.get(name)
        if not self._matches(layout):
            return False
        if self._ends(*UNFINISHED):
            return _by_name(layout)
        if self._ends(*sources.TABLE_SUFFIXES) or (own and own.files):
            return True
        return _by_name(layout) and bool(
            not Path(self.name).suffix or _MARKER.search(self.name.lower())
        )

    def _read_with(self, name: str) -> list[Claim]:
        layout = self.layouts[name]
        if self._ends(*UNFINISHED):
            return [self._claim(name, file_growing="is still being copied")]
        try:
            heads = self._heads_for(layout)
        except CutShort:
            if not _by_name(layout):
                raise Refusal(f"{self.shown()} is cut short. Have it sent again.") from None
            return [self._claim(name, file_truncated="is cut short")]
        if not heads and _by_name(layout):
            return [self._claim(name, file_empty="is empty")]
        shape = fit(heads, layout, fields_of(layout, self.settings), self.name)
        if not (layout.owner or layout.feed in _MAY_HAVE_NO_ROWS or _rows(shape)):
            return [self._claim(name, shape, file_empty="has a header and no rows")]
        claim = self._claim(name, shape)
        if layout.owners_are_subscribers:
            owner = claim.extract.model_copy(update={"feed": "subscribers"})
            return [claim, Claim(owner, self.name, ("line",))]
        return [claim]

    def _heads_for(self, layout: Layout) -> list[Head]:
        options = repr((layout.encoding, layout.delimiter, layout.sheet, layout.widths))
        if options not in self._heads:
            with sources.reading(self.shown()):
                self._heads[options] = sources.heads(self.folder / self.name, layout)
        return self._heads[options]

    def _claim(self, name: str, shape: Shape | None = None, **faults: str) -> Claim:
        layout = self.layouts[name]
        assert layout.feed
        shown = self.shown(layout, shape)
        extract = Extract(
            name=shown,
            feed=layout.feed,
            layout=name,
            size=self.size,
            modified_ns=self.modified_ns,
            faults={check: f"{shown} {problem}" for check, problem in faults.items()},
            position=None if shown == self.name else self.position,
        )
        if not shape:
            return Claim(extract, self.name)
        cells = {cell for row in _rows(shape) for cell in row}
        has_dates = bool(layout.sql) or any(map(EITHER_ORDER.match, cells))
        return Claim(extract, self.name, (*shape.fields, *layout.sql, *layout.constants), has_dates)

    def _looks_like_data(self) -> bool:
        if _NAMED_LIKE_DATA.search(self.name.lower()) or self.size > _TOO_BIG_FOR_A_NOTE:
            return True
        if not self._ends(*sources.TABLE_SUFFIXES) or self._ends(".txt"):
            return self._ends(*UNFINISHED) or self._is_named_for_a_feed()
        for layout in self.layouts.values():
            with suppress(Mismatch, Refusal):
                fit(self._heads_for(layout), layout, fields_of(layout, self.settings))
                return True
        return not self.size


def _by_name(layout: Layout) -> bool:
    """Whether a layout knows its files by their names, and not by their header alone."""
    return layout.files != ["*"]


def _rows(shape: Shape) -> list[list[str]]:
    return [row for line, row in shape.head.rows if line > shape.lines_above]
