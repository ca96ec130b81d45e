"""One feed's rows in one file, as a survey found them."""

import re
from pathlib import Path

from pydantic import BaseModel

from hearthline.feeds.listing import file_names, stamp
from hearthline.settings.feeds import Feed


class Extract(BaseModel, frozen=True):
    """A file may hold two feeds, so `name` and `feed` together identify an extract."""

    # Safe to store and to show: see `hide_number`.
    name: str
    feed: Feed
    layout: str
    size: int
    modified_ns: int
    checksum: str = ""
    manifest_rows: int | None = None
    faults: dict[str, str] = {}
    # For a file whose real name is hidden: its place in the folder's listing.
    position: int | None = None
    # How the feed's files write a date like 02/03/2026, if the delivery shows it.
    day_first: bool | None = None

    def path(self, folder: Path) -> Path:
        if self.position is None:
            return folder / self.name
        names = file_names(folder)
        return folder / (names[self.position] if self.position < len(names) else self.name)

    def growth(self, path: Path) -> dict[str, str]:
        """The fault of a file that has changed since it was listed, if it has."""
        if stamp(path) == (self.size, self.modified_ns):
            return {}
        return {"file_growing": f"{self.name} changed while it was being read"}


def hide_number(name: str, mark: str) -> str:
    """Put a mark in place of what may be a phone number in a file's name. A day's date stays."""
    return re.sub(
        r"(?<![0-9A-Za-z])\+?\(?\d(?:[ ()-]{0,2}\d){6,14}(?![0-9A-Za-z])",
        lambda found: found[0] if re.fullmatch(r"20\d\d-?[01]\d-?[0-3]\d", found[0]) else mark,
        name,
    )
