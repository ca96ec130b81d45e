"""Postgres's programs: conda-forge's build, and a way to run it as root."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from hearthline.errors import Refusal
from hearthline.local.cache import cached

MAJOR_VERSION = 18
NOBODY = 65534  # initdb needs a user that has a name, and every system has this one

# Postgres refuses to run as root. In a user namespace it sees itself as nobody.
_NAMESPACE = ("unshare", "--user", f"--map-user={NOBODY}", f"--map-group={NOBODY}")
# Containers often forbid namespaces. There it runs as nobody, and keeps the one capability that
# lets it through root's private folders, so that none of them has to be opened up.
_AS_NOBODY = (
    "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
    "--securebits=+no_setuid_fixup", "--inh-caps=+dac_override", "--ambient-caps=+dac_override",
)  # fmt: skip


def bin_dir() -> Path:
    """The folder that holds psql, pg_dump and the server, fetched on first use."""
    return cached(f"postgres-{MAJOR_VERSION}", _fetch) / "bin"


@cache
def launcher() -> tuple[tuple[str, ...], int]:
    """What to put before a server command, and the user who must own the server's files."""
    if os.geteuid() != 0:
        return (), os.geteuid()
    for prefix, owner in ((_NAMESPACE, 0), (_AS_NOBODY, NOBODY)):
        if subprocess.run(["/usr/bin/env", *prefix, "true"], capture_output=True).returncode == 0:
            return prefix, owner
    raise Refusal(
        "Postgres cannot run as root, and this system allows neither unshare nor setpriv. "
        "Run hearthline as an ordinary user, or set HEARTHLINE_DATABASE_URL."
    )


def _fetch(prefix: Path) -> None:
    import asyncio

    from rattler import Gateway, VirtualPackage, install, solve

    async def fetch(downloads: Path) -> None:
        records = await solve(
            ["conda-forge"],
            [f"postgresql {MAJOR_VERSION}.*"],
            gateway=Gateway(cache_dir=downloads / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    print(f"Fetching Postgres {MAJOR_VERSION} from conda-forge, once.", file=sys.stderr)
    with TemporaryDirectory(dir=prefix.parent) as downloads:
        try:
            asyncio.run(fetch(Path(downloads)))
        except Exception as error:  # rattler's errors share no base class
            raise Refusal(
                f"Cannot fetch Postgres from conda-forge: {str(error).splitlines()[0]}. "
                "Check the network, or set HEARTHLINE_DATABASE_URL to a Postgres 15 or later."
            ) from None
