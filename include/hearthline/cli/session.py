"""Load the settings and start the warehouse, for commands that need an existing one."""

from collections.abc import Iterator
from contextlib import contextmanager

from hearthline.errors import Refusal
from hearthline.local.postgres import warehouse
from hearthline.settings import Settings, load_settings


def has_warehouse(settings: Settings) -> bool:
    return bool(settings.database_url) or (settings.home / "postgres").is_dir()


@contextmanager
def existing_warehouse() -> Iterator[Settings]:
    """Yield the settings, with the warehouse running.

    This refuses if there is no warehouse, so that a mistyped `--home` doesn't create an empty one.
    """
    settings = load_settings()
    if not has_warehouse(settings):
        raise Refusal(
            f"No month has been run in {settings.home}. Name another home with --home "
            "(the demo's is ./demo), or start with `hearthline run`."
        )
    with warehouse(settings) as running:
        yield running
