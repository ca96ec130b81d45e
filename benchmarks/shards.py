"""The CPU time of loading and summarising one month, on 1, 2 and 8 shards.

    python -m benchmarks.shards FOLDER [--city NAME] [--homes N] ...

FOLDER is as for benchmarks.month, and the two can share one. The tasks run one after another in
this process. The time is the whole machine's, so that Postgres's counts: run nothing else.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.month import FIRST, city_options, prepare_inbox
from hearthline.local.postgres import warehouse
from hearthline.settings import Settings
from hearthline.tasks.load import load
from hearthline.tasks.open_month import open_month
from hearthline.tasks.reduce import reduce


def cpu_seconds() -> float:
    used = psutil.cpu_times()
    return used.user + used.system


def load_and_summarise(folder: Path, shards: int) -> float:
    with (
        TemporaryDirectory(dir=folder) as home,
        warehouse(Settings(home=Path(home), shards=shards)) as settings,
    ):
        opened = open_month(settings, FIRST, "benchmark", False, [], "")
        before = cpu_seconds()
        for batch in opened.batches:
            load(settings, opened.build, batch)
        for shard in opened.shards:
            reduce(settings, opened.build, shard)
        return cpu_seconds() - before


def main() -> None:
    asked = city_options(__doc__).parse_args()
    prepare_inbox(asked)
    load_and_summarise(asked.folder, 1)  # so that no figure includes reading the files from disk
    seconds = {shards: load_and_summarise(asked.folder, shards) for shards in (8, 2, 1)}
    for shards, used in sorted(seconds.items()):
        print(f"{shards} shards{used:8.1f} s{used / seconds[1]:7.2f} of one shard's")


if __name__ == "__main__":
    main()
