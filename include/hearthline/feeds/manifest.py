"""A delivery's optional list of its files, with their row counts, sizes and checksums."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from hearthline.errors import Refusal
from hearthline.feeds.claims import Claim
from hearthline.feeds.extract import Extract
from hearthline.feeds.headers import plain
from hearthline.feeds.names import hide_lines
from hearthline.feeds.sources import reading
from hearthline.feeds.table import read_table

_SPELLINGS = {
    "file": ["file", "name", "filename", "path"],
    "rows": ["rows", "row_count", "records", "record_count", "count"],
    "size": ["bytes", "size", "size_bytes"],
    "sha256": ["sha256", "checksum"],
}


class ManifestEntry(BaseModel):
    """What the manifest says of one file."""

    file: str
    rows: int | None = None
    size: int | None = None
    sha256: str | None = Field(None, pattern="^(sha256:)?[0-9a-fA-F]{64}$")

    def difference_from(self, extract: Extract) -> str | None:
        if self.size not in (None, extract.size):
            return f"has {extract.size:,} bytes where the manifest says {self.size:,}"
        if self.sha256 and not self.sha256.lower().endswith(extract.checksum):
            return "has another SHA-256 than the manifest says"
        return None


def is_manifest(name: str) -> bool:
    return bool(re.fullmatch(r"_?manifest[^/]*\.(csv|tsv|xlsx|json)|sha256sums", name.lower()))


def against_manifest(folder: Path, names: list[str], claims: list[Claim]) -> list[Claim]:
    """Files that are listed and missing become a fault of the first extract."""
    manifests = [_read_manifest(folder / name) for name in names if is_manifest(name)]
    if not manifests:
        return claims
    entries = {name: stated for manifest in manifests for name, stated in manifest.items()}
    missing = [hide_lines(name) for name in sorted(set(entries) - set(names))]
    # Where files are named for their lines, those that are missing may be too.
    if missing and any(claim.extract.position is not None for claim in claims):
        missing = [f"{len(missing):,} in all"]
    checked: list[Claim] = []
    for claim in claims:
        extract, stated = claim.extract, entries.get(claim.real_name)
        problem = stated.difference_from(extract) if stated else "is not in the manifest"
        problems = [f"{extract.name} {problem}"] if problem else []
        if missing and not checked:
            problems.append(f"the manifest lists missing files: {', '.join(missing[:20])}")
        extract = extract.model_copy(update={"manifest_rows": stated.rows if stated else None})
        faults = {"manifest": "; ".join(problems)} if problems else {}
        checked.append(replace(claim, extract=extract.with_faults(faults)))
    return checked


def _read_manifest(path: Path) -> dict[str, ManifestEntry]:
    """The entries by file name."""
    try:
        entries = [ManifestEntry(**_with_usual_keys(entry)) for entry in _entries(path)]
    except (ValidationError, AttributeError, TypeError):
        raise Refusal(
            f"Cannot read {path.name}. Give each file's name as `file`, "
            "and any of `rows` and `bytes` as whole numbers and `sha256` in hexadecimal."
        ) from None
    return {stated.file.replace("\\", "/").removeprefix("./"): stated for stated in entries}


def _entries(path: Path) -> list[dict[str, Any]]:
    if path.suffix.lower() not in (".json", ""):
        return read_table(path, [], [n for names in _SPELLINGS.values() for n in names]).to_pylist()
    with reading(path.name):
        text = path.read_text(encoding="utf-8-sig")
        if not path.suffix:
            lines = re.findall(r"^(\w+) [ *](.+)$", text, re.MULTILINE)
            return [{"file": name, "sha256": checksum} for checksum, name in lines]
        content = json.loads(text)
    files = content.get("files", content) if isinstance(content, dict) else content
    if isinstance(files, list):
        return [entry if isinstance(entry, dict) else {"file": entry} for entry in files]
    return [
        {"file": name} | (facts if isinstance(facts, dict) else {"rows": facts})
        for name, facts in files.items()
    ]


def _with_usual_keys(entry: dict[str, Any]) -> dict[str, Any]:
    given = {plain(name): value for name, value in entry.items() if value not in (None, "")}
    return {
        fact: given[plain(name)]
        for fact, names in _SPELLINGS.items()
        for name in reversed(names)
        if plain(name) in given
    }
