"""One feed's rows in one file, as a survey found them."""

import re
from pathlib import Path

from pydantic import BaseModel

from hearthline.feeds.blocks import Shape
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
    # None when no table is read: the file has none, or only its name counts, as a subscriber.
    shape: Shape | None = None
    # For a file whose real name is hidden: its place in the folder's listing.
    position: int | None = None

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

    def describe(self) -> str:
        """How the file is read, for a person who is trying a new feed."""
        if not self.shape:
            return "; ".join(self.faults.values()) or "line from the file's name"
        header, fields = self.shape.header, []
        for field, columns in self.shape.fields.items():
            source = " + ".join(header[at] for at in columns)
            fields.append(field if field == source else f"{field} from {source}")
        unused = [name for at, name in enumerate(header) if name and at not in self.shape.used]
        return ", ".join(fields) + (f"; not read: {', '.join(unused)}" if unused else "")


def hide_number(name: str, mark: str) -> str:
    """Put a mark in place of what may be a phone number in a file's name. A day's date stays."""
    return re.sub(
        r"(?<![0-9A-Za-z])\+?\(?\d(?:[ ()-]{0,2}\d){6,14}(?![0-9A-Za-z])",
        lambda found: found[0] if re.fullmatch(r"20\d\d-?[01]\d-?[0-3]\d", found[0]) else mark,
        name,
    )
