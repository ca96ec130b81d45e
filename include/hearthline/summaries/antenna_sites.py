"""Each antenna's site, to and from a build's `antenna_sites` table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hearthline.graph.lookups import codes
from hearthline.graph.sites import Sites, describe_sites, listed_sites
from hearthline.graph.window import Int32s
from hearthline.households.succession import take
from hearthline.summaries.evidence import antennas_named
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables import graph
from hearthline.warehouse.tables.partitioned import Owner


def store_sites(
    store: Store, build: Owner, listed: pa.Table, used: list[str], sites: Sites
) -> None:
    """`sites` are those of the `used` antennas, and `listed` is the table `antennas`.

    An antenna that nobody used takes the site of a used one on its mast, if there is one.
    """
    names = [*used, *sorted(set(listed["antenna"].to_pylist()) - set(used))]
    antennas = antennas_named(listed, names)
    mast = listed_sites(antennas)
    by_mast = np.append(len(sites) + np.arange(mast.max(initial=-1) + 1), -1)
    placed = np.flatnonzero((mast[: len(used)] >= 0) & (sites.of_antenna >= 0))
    by_mast[mast[placed]] = sites.of_antenna[placed]
    site = np.append(sites.of_antenna, by_mast[mast[len(used) :]])
    site_names = pa.array([*sites.name, *describe_sites(antennas, mast).name], pa.string())
    antenna = pa.array(names, pa.string())
    rows = listed.take(pc.index_in(antenna, listed["antenna"]))
    columns = {name: rows[name] for name in ("area", "latitude", "longitude")}
    columns |= {"antenna": antenna, "site": take(site_names, site)}
    store.replace(graph.antenna_sites, build, pa.table(columns))


def read_sites(store: Store, build: Owner, antennas: list[str]) -> Int32s | None:
    """A code for each antenna's site, or -1. None for a month whose sites were not stored."""
    rows = store.read(graph.antenna_sites.scan(build, only=["antenna", "site"]))
    row = pc.index_in(pa.array(antennas, pa.string()), rows["antenna"])
    return codes(rows["site"].take(row)) if len(rows) else None
