"""Checks that every file and feed arrived whole."""

from collections.abc import Iterator
from datetime import date

from hearthline.findings import FileFacts, Share
from hearthline.months import add_months
from hearthline.quality.chance import lowest_share
from hearthline.quality.comparison import Comparison
from hearthline.quality.suite import Measure, blocks, none_of, warns
from hearthline.settings.checks import CheckSettings

# The feeds that `feed_missing` covers. Calls, subscribers and the bank have their own checks.
OPTIONAL_FEEDS = ("locations", "known_households", "antennas", "opt_out", "corrections")
# `opt_outs_match` needs this many new opt-outs (a chosen value). Fewer could all be from people who
# have left the network, and so rightly match no line.
ENOUGH_OPT_OUTS = 5


def _faults(month: Comparison, name: str) -> list[str]:
    """The faults that the file reader recorded for a check. Each file is named once."""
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
        earlier = sorted({f"{file.feed} {file.checksum}" for file in month.last.files})
        resent = [
            f"{month.now.event_files[file]} is the same as in {month.last.month:%Y-%m}"
            for file in earlier
            if file in month.now.event_files
        ]
        yield none_of(resent, "no file of events sent before", last_months=earlier)


def _rejects(file: FileFacts) -> str:
    reasons = file.reject_reasons
    commonest = f", mostly: {max(sorted(reasons), key=reasons.__getitem__)}" if reasons else ""
    return f"{file.name}: {file.rejected:,} of {file.rows_read:,} rows rejected{commonest}"


@blocks("Mend the rows, or describe the layout in hearthline.toml; `hearthline check` shows them.")
def many_rejects(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    shares, most = month.now.rejected_shares, limits.max_rejected_share
    culprits = [_rejects(file) for file in month.now.files if shares[file.feed, file.name] > most]
    yield none_of(culprits, f"at most {most:.0%} of a file's rows rejected", share=most)


@blocks("Mend the rows: each is a person's wish to be left out.")
def opt_out_rejects(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    lost = [_rejects(file) for file in month.now.files if file.feed == "opt_out" and file.rejected]
    yield none_of(lost, "no rejected opt-out")


@blocks(
    "Have the list written and hashed like the other feeds, or these people will be published. If "
    "they are removed before delivery, set opt_outs_applied_upstream = true under [checks]."
)
def opt_outs_match(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    new, match = month.now.new_opt_outs, month.now.opt_outs_match
    if new >= ENOUGH_OPT_OUTS and not limits.opt_outs_applied_upstream:
        observed = f"of {new:,} new opt-outs, {'some match' if match else 'none matches'} a line"
        yield Measure(match, observed, "some that a feed has held", low=1)


@warns("Tell the sender; `hearthline check` shows each row's line number and reason.")
def rejects(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    yield none_of([_rejects(file) for file in month.now.files if file.rejected], "no rejected row")


@blocks("Deliver the feed's rows for this month; `hearthline check` says how each file is read.")
def feed_empty(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    calls, lines = month.now.events("cdr"), month.now.subscribers - month.now.machines
    yield Measure(calls, f"cdr has {calls:,} records in the month", "some records", 1, of="cdr")
    yield Measure(lines, f"subscribers has {lines:,} lines of people", "some lines", 1, of="lines")


@blocks(
    "Deliver the feed, or say how often it comes with `every` under [feeds.NAME]. If it has ended "
    "for good, accept this once; households will change."
)
def feed_missing(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    def absence(feed: str) -> str:
        if month.last and (rows := month.last.events(feed) or month.last.rows(feed)):
            return f"no {feed}, which had {rows:,} rows in {month.last.month:%Y-%m}"
        return f"no {feed}"

    if due := [feed for feed in OPTIONAL_FEEDS if feed in month.due]:
        gone = [absence(feed) for feed in due if feed not in month.now.delivered]
        yield none_of(gone, "every feed that is due", due=due)


def _as_filled(
    column: str, now: Share, last: Share, limits: CheckSettings, of: str = ""
) -> Iterator[Measure]:
    if now.whole and last.part:
        least = lowest_share(now, last, limits.max_column_drop)
        if of == "passed_through":  # analysts filter on it, so an empty column always fails
            least = max(least, 0.5 / now.whole)
        expected = f"{column} on {least:.0%} or more (last month {last.value:.0%})"
        observed = f"{column} on {now} rows"
        yield Measure(now.value, observed, expected, least, of=of or column, column=of and column)


@blocks("Restore the column, or map its new name in hearthline.toml.")
def column_missing(month: Comparison, limits: CheckSettings) -> Iterator[Measure]:
    if absent := _faults(month, "column_missing"):
        yield none_of(absent, "each passed-through column in some file")
    if last := month.last:
        for column, now in month.now.filled.items():
            yield from _as_filled(column, now, last.filled.get(column, Share()), limits)
        for column, now in month.now.passed_through.items():
            before = last.passed_through.get(column, Share())
            yield from _as_filled(column, now, before, limits, "passed_through")


@warns(
    "Ask the bank for the month, or say how often it delivers with `every` under [feeds.bank]. "
    "Until then, incomes rest on earlier months."
)
def bank_missing(month: Comparison, _: CheckSettings) -> Iterator[Measure]:
    now, last = month.now.bank_month, month.now.last_bank_month
    if "bank" in month.due and not (last and last >= month.now.month):
        newest = max(filter(None, (now, last)), default=None)
        observed = f"the newest incomes are of {newest:%Y-%m}" if newest else "no incomes"
        expected = f"incomes newer than {last:%Y-%m}" if last else "some incomes"
        first = add_months(last, 1) if last else date.min
        yield Measure(newest != last, observed, expected, 1, parameters={"month": first})
