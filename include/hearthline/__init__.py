"""Households and income categories from a mobile operator's monthly extracts.

The four functions in `__all__` work on pandas frames, with no database: see docs/python.md.
"""

from typing import TYPE_CHECKING, Any

from hearthline.numba_cache import provide_cache_folder

if TYPE_CHECKING:
    from hearthline.notebook.attributes import infer
    from hearthline.notebook.functions import find_households, infer_income, relationship_graph

__all__ = ["find_households", "infer", "infer_income", "relationship_graph"]

provide_cache_folder()


def __getattr__(name: str) -> Any:
    """Import pandas and the methods only for those who ask for a function."""
    from importlib import import_module

    if name in __all__:
        module = "attributes" if name == "infer" else "functions"
        return getattr(import_module(f"hearthline.notebook.{module}"), name)
    if name == "graph":
        return import_module("hearthline.graph")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
