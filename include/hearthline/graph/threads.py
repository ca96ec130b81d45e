"""Share work between plain threads, which unlike Numba's own are safe in a forked worker."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def thread_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    """Run jobs that don't depend on each other, one to a core, and return their results in order.

    Put the longest first. NumPy, SciPy's sparse matrices and our compiled loops all release the
    interpreter lock while they work.
    """
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(lambda job: job(), jobs))


def in_chunks(
    work: Callable[..., Result], count: int, *args: Any, chunk: int = 1 << 16
) -> list[Result]:
    """Call `work(start, stop, *args)` over `range(count)` and return the results in order.

    `work` should release the GIL (`nogil=True`). The chunks do not depend on the number of
    threads, so neither does the result. An empty range still makes one call.
    """
    if count <= chunk:
        return [work(0, count, *args)]
    with ThreadPoolExecutor(thread_count()) as pool:
        starts = range(0, count, chunk)
        return list(pool.map(lambda start: work(start, min(start + chunk, count), *args), starts))
