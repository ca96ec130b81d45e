"""An extract is one feed's rows in one file, with the file's size, checksum and faults."""

from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from hearthline.feeds.listing import file_names, stamp
from hearthline.settings.feeds import Feed


class Extract(BaseModel, frozen=True):
    """A file may hold two feeds, so `name` and `feed` together identify an extract."""

    # Safe to store and to show: see `names.hide_lines`.
    name: str
    feed: Feed
    layout: str
    size: int
    modified_ns: int
    checksum: str = ""
    manifest_rows: int | None = None
    # What is wrong, under the name of the check that reports it.
    faults: dict[str, str] = {}
    # For a file whose real name is hidden: its place in the folder's listing.
    position: int | None = None
    # How the feed's files write a date like 02/03/2026, if the delivery shows it.
    day_first: bool | None = None

    def real_name(self, folder: Path) -> str:
        if self.position is None:
            return self.name
        for _ in range(2):
            found = _listed(folder, stamp(folder))[self.position : self.position + 1] or [self.name]
            if not self.growth(folder / found[0]):
                break
            _listed.cache_clear()
        return found[0]

    def growth(self, path: Path) -> dict[str, str]:
        """The fault of a file that has changed since it was listed, if it has."""
        if stamp(path) == (self.size, self.modified_ns):
            return {}
        return {"file_growing": f"{self.name} changed while it was being read"}

    def with_faults(self, faults: dict[str, str]) -> "Extract":
        return self.model_copy(update={"faults": self.faults | faults}) if faults else self


@lru_cache(maxsize=1)
def _listed(folder: Path, _stamp: tuple[int, int]) -> list[str]:
    """One listing serves all of a folder's files, which may be one for each phone."""
    return file_names(folder)
