"""What the commands that use the warehouse begin with."""

from collections.abc import Iterator
from contextlib import contextmanager

from hearthline.errors import Refusal
from hearthline.local.postgres import warehouse
from hearthline.settings import Settings, load_settings


def has_warehouse(settings: Settings) -> bool:
    return bool(settings.database_url) or (settings.home / "postgres").is_dir()


@contextmanager
def existing_warehouse() -> Iterator[Settings]:
    """The settings, with the warehouse running. A mistyped home doesn't get a new, empty one."""
    settings = load_settings()
    if not has_warehouse(settings):
        raise Refusal(
            f"No month has been run in {settings.home}. Name another home with --home "
            "(the demo's is ./demo), or start with `hearthline run`."
        )
    with warehouse(settings) as running:
        yield running
