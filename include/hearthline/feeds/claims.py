"""Which layouts read a file, and what becomes of a file that none does."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hearthline.errors import Refusal
from hearthline.feeds import sources
from hearthline.feeds.blocks import CutShort, Head, Shape, above_footer
from hearthline.feeds.extract import Extract, hide_number
from hearthline.feeds.headers import CERTAIN, Misfit, fit
from hearthline.feeds.layouts import built_in, wanted
from hearthline.feeds.listing import matches
from hearthline.settings.feeds import Layout, ReadingSettings

_MAY_HAVE_NO_ROWS = ("opt_out", "corrections", "known_households")
_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload", "._copying_")
_NEVER_DATA = re.compile(
    r"(^|/)(\.|~\$|__macosx/|_success$|license)|(readme|notes?)(\.txt)?$"
    r"|\.(md5|sha\d*(sum)?|crc|sig|asc|done|ok|ready|log|md|pdf|docx?|html?|png|toml|ya?ml)$"
)
_NAMED_LIKE_DATA = re.compile(
    r"(?<![a-z])(cdr|call|sms|subscriber|bank|location|antenna|household|opt.?out|correction)"
)
_TOO_BIG_FOR_A_NOTE = 1 << 20
_REMEDY = "describe it under [layouts] in hearthline.toml, or add it to `ignore_files`"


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
    _heads: dict[tuple[str | None, ...], list[Head]] = field(default_factory=dict)

    @cached_property
    def shown(self) -> str:
        """The name, less the phone number that it has if the file is one phone's."""
        for layout in self.layouts.values():
            owner = layout.owner and layout.owner.search(Path(self.name).name)
            if owner and layout.identifiers != "opaque" and self._is_matched_by(layout):
                mark = f"(file {self.position + 1} by name)"
                if hide_number(owner[1], mark) == mark:
                    return hide_number(self.name, mark)
        return self.name

    def may_hold(self, feed: str) -> bool:
        return any(
            each.feed == feed and self._is_matched_by(each) for each in self.layouts.values()
        )

    def extracts(self) -> list[Extract]:
        """One for each feed that the user's layouts find here, or else one by a built-in layout."""
        if _NEVER_DATA.search(self.name.lower()) or matches(self.name, self.settings.ignore_files):
            return []
        found: list[Extract] = []
        misfits: dict[str, Misfit] = {}
        settled = set()
        for name, layout in self.layouts.items():
            if layout.feed in settled or (found and name in built_in()) or not self._claimed(name):
                continue
            try:
                found += self._read_with(name)
            except Misfit as misfit:
                if _by_name(layout) or misfit.found > 2:
                    misfits[name] = misfit
                # A built-in layout must not stand in for one that lacks only a filter's column.
                if misfit.found < CERTAIN:
                    continue
            settled.add(layout.feed)
        if not found:
            self._refuse_if_data(misfits)
        return found

    def _is_matched_by(self, layout: Layout) -> bool:
        name = self.name.rpartition(".")[0] if self._ends(_UNFINISHED) else self.name
        return matches(name, layout.files or [])

    def _ends(self, suffixes: tuple[str, ...]) -> bool:
        return self.name.lower().endswith(suffixes)

    def _claimed(self, name: str) -> bool:
        """Built-in patterns cover the usual suffixes; a user's cover whatever they match."""
        if not self._is_matched_by(self.layouts[name]):
            return False
        if self._ends(_UNFINISHED):
            return _by_name(self.layouts[name])
        own = self.settings.layouts.get(name)
        return self._ends(sources.TABLE_SUFFIXES) or bool(own and own.files)

    def _read_with(self, name: str) -> list[Extract]:
        layout = self.layouts[name]
        if self._ends(_UNFINISHED):
            return [self._extract(name, file_growing="is still being copied")]
        try:
            heads = self._heads_for(layout)
        except CutShort:
            if not _by_name(layout):
                raise Refusal(f"{self.shown} is cut short. Have it sent again.") from None
            return [self._extract(name, file_truncated="is cut short")]
        if not heads and _by_name(layout):
            return [self._extract(name, file_empty="is empty")]
        shape = fit(heads, layout, *wanted(layout, self.settings))
        if layout.owners_are_subscribers:
            owner = self._extract(name).model_copy(update={"feed": "subscribers"})
            return [self._extract(name), owner]
        if layout.owner or layout.feed in _MAY_HAVE_NO_ROWS or _has_rows(heads, shape):
            return [self._extract(name)]
        return [self._extract(name, file_empty="has a header and no rows")]

    def _heads_for(self, layout: Layout) -> list[Head]:
        options = (layout.encoding, layout.delimiter, layout.sheet)
        if options not in self._heads:
            with sources.reading(self.shown):
                self._heads[options] = sources.heads(self.folder / self.name, layout)
        return self._heads[options]

    def _extract(self, layout: str, **faults: str) -> Extract:
        feed, owned = self.layouts[layout].feed, self.layouts[layout].owner
        assert feed
        name = self.shown if owned else self.name
        return Extract(
            name=name,
            feed=feed,
            layout=layout,
            size=self.size,
            modified_ns=self.modified_ns,
            faults={check: f"{name} {problem}" for check, problem in faults.items()},
            position=None if name == self.name else self.position,
        )

    def _refuse_if_data(self, misfits: dict[str, Misfit]) -> None:
        if misfits:
            name = max(misfits, key=lambda name: misfits[name].found)
            raise Refusal(
                f"{self.shown} {misfits[name]}, so it does not fit the layout {name}. "
                f"Mend the file, {_REMEDY}."
            )
        if self._is_plainly_data():
            raise Refusal(
                f"{self.shown} looks like data, but no layout reads it. Send it as .csv, .csv.gz, "
                f".parquet or .xlsx under a name that starts with its feed's, {_REMEDY}."
            )

    def _is_plainly_data(self) -> bool:
        if _NAMED_LIKE_DATA.search(self.name.lower()) or self.size > _TOO_BIG_FOR_A_NOTE:
            return True
        if not self._ends(sources.TABLE_SUFFIXES) or self._ends((".txt",)):
            return self._ends(_UNFINISHED)
        for layout in self.layouts.values():
            with suppress(Misfit, Refusal):
                fit(self._heads_for(layout), layout, *wanted(layout, self.settings))
                return True
        return not self.size


def _by_name(layout: Layout) -> bool:
    """Whether a layout knows its files by their names, and not by their header alone."""
    return layout.files != ["*"]


def _has_rows(heads: list[Head], shape: Shape) -> bool:
    head = next(h for h in heads if (h.delimiter, h.sheet) == (shape.delimiter, shape.sheet))
    return bool(
        above_footer([",".join(row) for line, row in head.rows if line > shape.lines_above])
    )
