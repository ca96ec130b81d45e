"""How extracts are found and read."""

from typing import Literal

from pydantic import SecretStr

from hearthline.settings.section import Section

Identifiers = Literal["hashed", "opaque", "phone"]


class ReadingSettings(Section):
    """The top-level settings that decide which rows a file gives. `Settings` extends them."""

    timezone: str | None = None
    identifiers: Identifiers = "hashed"
    hash_key: SecretStr | None = None
    pass_through: list[str] = []
