"""The lines that are left out of everything computed: those opted out, and those erased."""

from collections.abc import Iterable
from datetime import date

from hearthline.warehouse.connection import Postgres

_KEYS = (
    "SELECT key FROM hearthline.opt_outs WHERE NOT lifted UNION SELECT key FROM hearthline.erased"
)


def keys(pg: Postgres) -> list[int]:
    return [key % 2**64 for (key,) in pg.execute(_KEYS, binary=True)]


def erased(pg: Postgres) -> set[int]:
    return {key % 2**64 for (key,) in pg.execute("SELECT key FROM hearthline.erased")}


def digest(pg: Postgres) -> str:
    return pg.execute(
        f"SELECT md5(coalesce(string_agg(key::text, ' ' ORDER BY key), '')) FROM ({_KEYS}) AS keys"
    ).fetchall()[0][0]


def record_opt_outs(pg: Postgres, month: date, wishes: dict[int, bool]) -> None:
    """Note for each key whether its opt-out is lifted. A later month's word stands."""
    pg.execute(
        """INSERT INTO hearthline.opt_outs
        SELECT key, %s, lifted FROM unnest(%b::bigint[], %b::boolean[]) AS wishes (key, lifted)
        WHERE key NOT IN (SELECT key FROM hearthline.erased) ORDER BY key
        ON CONFLICT (key) DO UPDATE SET month = excluded.month, lifted = excluded.lifted
        WHERE excluded.month >= opt_outs.month""",
        [month, _signed(wishes), list(wishes.values())],
    )


def record_erasure(pg: Postgres, key: int) -> None:
    pg.execute("INSERT INTO hearthline.erased VALUES (%s) ON CONFLICT DO NOTHING", _signed([key]))
    pg.execute("DELETE FROM hearthline.opt_outs WHERE key = %s", _signed([key]))


def _signed(unsigned: Iterable[int]) -> list[int]:
    return [(key + 2**63) % 2**64 - 2**63 for key in unsigned]
