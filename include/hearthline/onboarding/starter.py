"""Write the starter layouts, as TOML to paste into hearthline.toml.

Nothing personal is written: only a header's names, a file's name without its lines, and codes that
many rows share.
"""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from hearthline.errors import Refusal
from hearthline.feeds import sources
from hearthline.feeds.blocks import CutShort
from hearthline.feeds.claims import UnreadFile
from hearthline.feeds.headers import plain
from hearthline.feeds.listing import file_names, matches
from hearthline.feeds.rows import DIRECTIONS, KINDS
from hearthline.feeds.texts import mask
from hearthline.onboarding.fields import Fields, guess_fields
from hearthline.onboarding.sample import Column, Sample, has_offsets, read_sample, time_format
from hearthline.onboarding.vocabulary import meaning_of
from hearthline.settings.feeds import ReadingSettings

SAMPLED_FILES = 3  # of those whose names differ only in their digits
# A code of unknown meaning is printed only if it is short and this many sampled rows have it, so
# that it can't be anyone's own.
LEAST_CODE_ROWS, MOST_CODES = 5, 12
_CODE = re.compile(r"(?!.*\d{4})[\w -]{1,12}")


@dataclass
class _Starter:
    feed: str | None
    lines: list[str]
    patterns: list[str] = field(default_factory=list)


def starter_layouts(
    folder: Path, files: list[UnreadFile], month: date, settings: ReadingSettings
) -> str:
    """One layout for each set of files that are alike. Empty if none of them holds a table."""
    everything = file_names(folder)
    groups: dict[str, list[UnreadFile]] = {}
    for file in files:
        groups.setdefault(_pattern(file.shown, r"\d+"), []).append(file)
    starters: dict[str, _Starter] = {}
    for pattern, group in groups.items():
        samples = [_sample(folder, file, month) for file in group[:SAMPLED_FILES]]
        shapes = {tuple(each.name for each in sample.columns) for sample in samples if sample}
        if len(shapes) == 1 and sum(matches(name, [pattern]) for name in everything) == len(group):
            parts = [(pattern, group[0], next((each for each in samples if each), None))]
        else:  # the pattern would take in other files, so each is named by itself
            parts = [(_pattern(file.shown), file, _sample(folder, file, month)) for file in group]
        for name, file, sample in parts:
            if sample:
                new = _starter(sample, file.shown, month, settings)
                starters.setdefault(repr(new), new).patterns.append(name)
    return _as_toml(list(starters.values()), settings)


def _pattern(shown: str, varying: str = "(?!)") -> str:
    """A pattern for a file's name, with a star for each part that is hidden or that varies."""
    return re.sub(rf"(\(file \d+ by name\)|[\[?*]|{varying}(?![a-z]*$)([-_.T ]?\d+)*)+", "*", shown)


def _sample(folder: Path, file: UnreadFile, month: date) -> Sample | None:
    with suppress(Refusal, CutShort), sources.reading(file.shown):
        return read_sample(folder / file.name, month)
    return None


def _starter(sample: Sample, file_name: str, month: date, settings: ReadingSettings) -> _Starter:
    feed, fields = guess_fields(sample, file_name) or (None, {})
    lines = [f"sheet = {_toml(sample.sheet)}"] if sample.sheet else []
    if not sample.has_header:
        lines.append(f"header = {_toml([column.name for column in sample.columns])}")
        lines += ["ragged = true"] if sample.ragged else []
    lines += _about_lines(feed, fields, settings)
    for name, columns in fields.items():
        lines += _about_field(name, columns, month, settings)
    if feed == "cdr":
        lines += _about_codes(fields, file_name)
    used = {column for columns in fields.values() for column in columns}
    if unused := [f"{c.name} ({c.kind})" for c in sample.columns if c not in used]:
        lines.append(f"# Other columns: {_toml(', '.join(unused))[1:-1]}")
    return _Starter(feed, lines)


def _about_lines(feed: str | None, fields: Fields, settings: ReadingSettings) -> list[str]:
    line = next((fields[name] for name in ("line", "caller", "line_a") if fields.get(name)), None)
    stated = next((each for name, each in settings.feeds.items() if name == feed), None)
    if not line or line[0].kind != "phone":
        return []
    lines = []
    identifiers = (stated and stated.identifiers) or settings.identifiers
    if identifiers == "hashed":
        why = 'needs HEARTHLINE_HASH_KEY; write "opaque" if the lines are not phone numbers'
        lines.append(f'identifiers = "phone"  # {why}')
    is_national = (
        sum(bool(re.match(r"\(?0[1-9]", v)) for v in line[0].values) > len(line[0].values) / 2
    )
    if identifiers != "opaque" and is_national and not settings.phone_region:
        lines.append('# phone_region = "GB"  # fill in: the numbers have no country code')
    return lines


def _about_field(
    name: str, columns: list[Column], month: date, settings: ReadingSettings
) -> list[str]:
    names = [column.name for column in columns]
    if not names:
        return [f'# columns.{name} = ""  # fill in: no column looks like it']
    if name == "duration_s" and (unit := re.search(r"(ms|millis\w*)$|min", plain(names[0]))):
        column = '"{}"'.format(names[0].replace('"', '""'))
        return [f"sql.{name} = {_toml(f'''{column}::DOUBLE {'/ 1000' if unit[1] else '* 60'}''')}"]
    lines = [f"columns.{name} = {_toml(names if len(names) > 1 else names[0])}"]
    if name in ("started_at", "observed_at"):
        cells = pc.binary_join_element_wise(*(column.cells for column in columns), " ")
        if spelling := time_format(cells, month):
            lines.append(f"time_format = {_toml(spelling)}")
        elif has_offsets(cells) and not settings.timezone:
            lines.append(
                "# These times are not local: set HEARTHLINE_TIMEZONE, like Europe/Madrid."
            )
    return lines


def _about_codes(fields: Fields, file_name: str) -> list[str]:
    """The `values`, `skip` and `constants` that give each record its kind and direction."""
    if "kind" not in fields and re.search("(?<!kind=)(sms|text)", file_name.lower()):
        lines = ['constants.kind = "sms"']
    else:
        lines = []
    skipped: list[str] = []
    for part, (name, understood) in enumerate((("kind", KINDS), ("direction", DIRECTIONS))):
        for column in fields.get(name, []):
            meanings, unknown = {}, []
            for code in _codes(column):
                meaning = meaning_of(code)[part]
                if meaning_of(code)[0] == "data" and name == "kind":
                    skipped.append(code)
                    key = column.name
                elif code.lower() not in understood and code not in skipped:
                    unknown += [] if meaning else [code]
                    meanings[code] = meaning or (_by_duration(code, fields) if part == 0 else "")
            if pairs := [f"{_toml(c)} = {_toml(m)}" for c, m in meanings.items() if m]:
                note = (
                    "  # guessed from which rows have a duration" if unknown and part == 0 else ""
                )
                lines.append(f"values.{name} = {{ {', '.join(pairs)} }}{note}")
            if open_codes := [code for code, meaning in meanings.items() if not meaning]:
                words = " or ".join(("voice", "sms") if part == 0 else ("in", "out"))
                lines.append(f"# fill in: map {', '.join(open_codes)} to {words} in values.{name}")
    return lines + ([f"skip.{_toml(key)} = {_toml(skipped)}"] if skipped else [])


def _codes(column: Column) -> list[str]:
    counts = Counter(column.values)
    return sorted(
        code
        for code, rows in counts.items()
        if any(meaning_of(code))
        or (len(counts) <= MOST_CODES and rows >= LEAST_CODE_ROWS and _CODE.fullmatch(code))
    )


def _by_duration(code: str, fields: Fields) -> str:
    """Most calls last some time, and no text does."""
    if "duration_s" not in fields:
        return ""
    seconds = fields["duration_s"][0].numbers[mask(pc.equal(fields["kind"][0].cells, code))]
    return "voice" if np.mean(seconds > 0) > 0.2 else "sms"


def _as_toml(starters: list[_Starter], settings: ReadingSettings) -> str:
    taken, tables = set(settings.layouts), []
    for starter in starters:
        stem = starter.feed or "unknown"
        name = next(n for at in range(1, len(taken) + 2) if (n := f"{stem}_{at}") not in taken)
        taken.add(name)
        patterns = list(dict.fromkeys(starter.patterns))
        lines = [f"[layouts.{name}]", f"feed = {_toml(starter.feed or '')}"]
        lines += [
            f"files = {_toml(patterns if len(patterns) > 1 else patterns[0])}",
            *starter.lines,
        ]
        if not starter.feed:
            lines = [f"# {line.removeprefix('# ')}" for line in lines]
            lines.insert(0, "# This looks like no feed. Fill it in, or add it to `ignore_files`.")
        tables.append("\n".join(lines))
    return "\n\n".join(tables)


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's too, but for the control character DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
