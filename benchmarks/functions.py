"""The Python functions, on the first month of a generated city.

    python -m benchmarks.functions FOLDER [--city NAME] [--homes N] ...

FOLDER is as for benchmarks.month, and the two can share one. Reading the frames is not timed.
"""

import time
from collections.abc import Callable
from typing import TypeVar

import pandas as pd

import hearthline
from benchmarks.month import FIRST, city_options, prepare_inbox

Result = TypeVar("Result")


def timed(function: Callable[..., Result], *arguments: object) -> Result:
    started = time.monotonic()
    result = function(*arguments)
    print(f"{function.__name__:28}{time.monotonic() - started:7.1f} s", flush=True)
    return result


def main() -> None:
    folder = prepare_inbox(city_options(__doc__).parse_args()) / f"{FIRST:%Y-%m}"
    cdr, subscribers, locations, bank = (
        pd.read_csv(folder / f"{feed}.csv") for feed in ("cdr", "subscribers", "locations", "bank")
    )
    print(f"{len(subscribers):,} lines")
    timed(hearthline.find_households, cdr, subscribers, locations)
    timed(hearthline.infer_income, cdr, subscribers, bank, locations)
    graph = timed(hearthline.relationship_graph, cdr, subscribers)
    incomes = bank.groupby("line")["income"].mean()
    timed(hearthline.infer, graph, incomes > incomes.median())


if __name__ == "__main__":
    main()
