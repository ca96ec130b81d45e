"""Checks that every file and feed arrived whole."""

from collections.abc import Iterator

from hearthline.findings import FileFacts, Share
from hearthline.quality.chance import lowest_share
from hearthline.quality.comparison import EVENT_FEEDS, Comparison
from hearthline.quality.suite import Measure, blocks, none_of, warns
from hearthline.settings.checks import CheckSettings

# So few rejects are never many, however small their file.
FEW_REJECTS = 10


def _faults(month: Comparison, name: str) -> list[str]:
    """What the reader found. A file read as two feeds is named once."""
    found = {(file.name, file.faults[name]) for file in month.now.files if name in file.faults}
    return [text if file in text else f"{file}: {text}" for file, text in sorted(found)]


@blocks("Ask for the file again, or remove it if it is meant to hold nothing.")
def file_empty(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of(_faults(month, "file_empty"), "no empty file")


@blocks("Copy the file again, or ask for it again.")
def file_truncated(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of(_faults(month, "file_truncated"), "no file cut short")


@blocks("Wait until the copy ends, and run the month again.")
def file_growing(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of(_faults(month, "file_growing"), "no file still being written")


@blocks("Ask for the files that the manifest lists, or for a corrected manifest.")
def manifest(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of(_faults(month, "manifest"), "no file that disagrees with the manifest")


@blocks('Set rows = "deposits" under [feeds.bank], or have the bank send `client`.')
def bank_rows(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of(_faults(month, "bank_rows"), "one row for a client and month")


@warns("Join the network's code and the area's into `antenna`, or `keep` one network's rows.")
def antenna_positions(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of(_faults(month, "antenna_positions"), "one position for each antenna")


@blocks("Replace it with this month's file.")
def file_resent(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    if month.last:
        earlier = {(file.feed, file.checksum) for file in month.last.files}
        resent = [
            f"{file.name} is the same as in {month.last.month:%Y-%m}"
            for file in month.now.files
            if file.feed in EVENT_FEEDS
            and (file.feed, file.checksum) in earlier
            and file.stored + file.repeated
            # One long file may serve every month, if a filter selects the month's rows.
            and (not file.filtered or month.now.outside.get(file.feed))
        ]
        yield none_of(resent, "no file of events sent before")


def _rejects(file: FileFacts) -> str:
    reasons = file.reject_reasons
    commonest = f", mostly: {max(sorted(reasons), key=reasons.__getitem__)}" if reasons else ""
    return f"{file.name}: {file.rejected:,} of {file.rows_read:,} rows rejected{commonest}"


def _spoilt(feed: list[FileFacts], limits: CheckSettings) -> list[FileFacts]:
    """A feed's files that have many rejects, each alone or all together."""
    few = min(FEW_REJECTS, sum(file.rows_read for file in feed) / 5)

    def has_many(*files: FileFacts) -> bool:
        wanted = sum(file.rows_read - file.filtered for file in files)
        return sum(file.rejected for file in files) > max(few, limits.max_rejected_share * wanted)

    together = has_many(*feed)
    return [file for file in feed if file.rejected and (together or has_many(file))]


@blocks("Mend the rows, or describe the layout in hearthline.toml; `hearthline check` shows them.")
def many_rejects(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    culprits = [
        _rejects(file)
        for feed in sorted({file.feed for file in month.now.files})
        for file in _spoilt([f for f in month.now.files if f.feed == feed], limits)
    ]
    yield none_of(culprits, f"at most {limits.max_rejected_share:.0%} of a file's rows rejected")


@blocks("Mend the rows: each is a person's wish to be left out.")
def opt_out_rejects(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    lost = [_rejects(file) for file in month.now.files if file.feed == "opt_out" and file.rejected]
    yield none_of(lost, "no rejected opt-out")


@warns("Unless these lines are removed before delivery, check that the list has the same hash key.")
def opt_outs_match(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    listed = sum(file.stored for file in month.now.files if file.feed == "opt_out")
    if listed >= 5:  # fewer may all have left the network, or be lifted
        removed = sum(file.opted_out for file in month.now.files)
        yield Measure(removed, f"{listed:,} opt-outs removed {removed:,} rows", "some rows", low=1)


@warns("Tell the sender; `hearthline check` shows each row's line number and reason.")
def rejects(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of([_rejects(file) for file in month.now.files if file.rejected], "no rejected row")


@blocks("Deliver the feed's rows for this month; `hearthline check` says how each file is read.")
def feed_empty(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    calls, lines = month.now.events("cdr"), month.now.subscribers - month.now.machines
    yield Measure(calls, f"cdr has {calls:,} records in the month", "some records", low=1)
    yield Measure(lines, f"subscribers has {lines:,} lines of people", "some lines", low=1)


@blocks("Deliver the feed. If it has ended for good, accept this once; households will change.")
def feed_missing(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    if last := month.last:
        counts = {
            "locations": (month.now.events("locations"), last.events("locations")),
            "known_households": (month.now.known_households, last.known_households),
        }
        gone = [
            f"no {feed}, which had {before:,} rows in {last.month:%Y-%m}"
            for feed, (now, before) in counts.items()
            if before and not now
        ]
        yield none_of(gone, "no feed lost that households depend on")


@blocks("Restore the column, or map its new name in hearthline.toml.")
def column_missing(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if absent := _faults(month, "column_missing"):
        yield none_of(absent, "each passed-through column in some file")
    for column, last in month.last.filled.items() if month.last else ():
        now = month.now.filled.get(column, Share())
        if now.whole and last.part:
            least = lowest_share(now, last, limits.max_column_drop)
            expected = f"{column} on {least:.0%} or more (last month {last.value:.0%})"
            yield Measure(now.value, f"{column} on {now} rows", expected, low=least)


@warns("Ask the bank for the month. Until then, incomes rest on earlier months.")
def bank_missing(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    if last := month.now.last_bank_month:
        newest = month.now.bank_month or last
        observed = f"the newest incomes are of {max(newest, last):%Y-%m}"
        fresh = newest > last or newest >= month.now.month
        yield Measure(fresh, observed, f"incomes newer than {last:%Y-%m}", low=1)
