"""The relationship graph as arrays, its antennas and sites, and Louvain community detection."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hearthline.graph.communities import louvain

__all__ = ["louvain"]


def __getattr__(name: str) -> Any:
    """Import Numba only for those who ask for `louvain`."""
    if name == "louvain":
        from hearthline.graph.communities import louvain

        return louvain
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
