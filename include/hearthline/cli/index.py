"""`hearthline index`: index the stored months by line, for `erase` and `export`."""

from hearthline.cli.options import Home


def index(home: Home = None) -> None:
    """Index the published months, to speed up erase and export. A scheduler does this hourly."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.privacy.indexes import index_lines

    with existing_warehouse() as settings:
        print(index_lines(settings))
