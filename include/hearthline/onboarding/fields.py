"""Guess which feed a sample is of, and which of its columns holds each field."""

from collections.abc import Callable
from itertools import combinations
from statistics import median

from hearthline.feeds.headers import monthly_incomes, plain
from hearthline.onboarding.sample import MOST, Column, Sample
from hearthline.onboarding.vocabulary import feed_named_by, meaning_of, rank

Fields = dict[str, list[Column]]  # a field with no column is one that the user must fill in
_LINE, _NUMBER = ("phone", "key"), ("integer", "decimal", "clock", "phone")
_NAME = ("key", "integer", "word", "phone", "clock")


class _Unused:
    """A sample's columns. Each is given to one field at most."""

    def __init__(self, sample: Sample) -> None:
        self.columns, self.has_header = list(sample.columns), sample.has_header

    def named(self, field: str, kinds: tuple[str, ...] = _NAME) -> list[Column]:
        """The column whose name suits the field best, if its values do too."""
        ranks = {each: rank(field, each.name) for each in self.columns if each.kind in kinds}
        suited = {each: place for each, place in ranks.items() if place is not None}
        return self.take(sorted(suited, key=suited.__getitem__)[:1])

    def first(self, kinds: tuple[str, ...], test: Callable[[Column], bool] = bool) -> list[Column]:
        return self.take([each for each in self.columns if each.kind in kinds and test(each)][:1])

    def unnamed(
        self, kinds: tuple[str, ...], test: Callable[[Column], bool] = bool
    ) -> list[Column]:
        """As `first`, for an optional field. Under a header, only a name can show one of those."""
        return [] if self.has_header else self.first(kinds, test)

    def take(self, columns: list[Column]) -> list[Column]:
        self.columns = [each for each in self.columns if each not in columns]
        return columns


def guess_fields(sample: Sample, file_name: str) -> tuple[str, Fields] | None:
    """The first feed whose required fields are all found, or else the feed in the file's name."""
    named = feed_named_by(file_name)
    if any(_is(each, "caller") for each in sample.columns) and not named:
        named = "cdr"
    if named:
        order = ["cdr", "locations"] if named == "cdr" else [named]
    else:
        order = ["cdr", "locations", "antennas", "known_households", "bank", "subscribers"]
    guesses = {feed: _GUESSES[feed](_Unused(sample)) for feed in order}
    complete = [feed for feed, fields in guesses.items() if all(fields.values())]
    if named:
        return (feed := [*complete, named][0]), guesses[feed]
    listed = guesses["subscribers"]
    if "activated_on" in listed and sample.has_header and complete[:1] == ["bank"]:
        complete.remove("bank")  # its amount is what the subscriber pays
    # Any list of lines would pass for subscribers, so it takes a second field, and no repeats.
    if complete == ["subscribers"] and not (len(listed) > 1 and _is_unique(listed["line"][0])):
        return None
    return (complete[0], guesses[complete[0]]) if complete else None


def _cdr(unused: _Unused) -> Fields:
    optional = {"callee_antenna": unused.named("callee_antenna"), "antenna": _antenna(unused)}
    optional["duration_s"] = unused.named("duration_s", _NUMBER)
    started_at = _moment(unused)
    kind, direction = unused.named("kind"), unused.named("direction")
    kind = kind or unused.first(("word",), lambda column: _tells(column, 0))
    direction = direction or [each for each in kind if _tells(each, 1)]
    direction = direction or unused.first(("word",), lambda column: _tells(column, 1))
    parties = {name: unused.named(name) for name in ("caller", "callee", "other", "line")}
    found = [columns for columns in parties.values() if columns]
    if parties["caller"] and parties["callee"]:
        names, pair = ("caller", "callee"), found
    else:
        names = ("line", "other") if direction else ("caller", "callee")
        own, other = parties["line"] or parties["caller"], parties["other"] or parties["callee"]
        unused.columns = [*own, *other, *unused.columns]
        pair = [own, other] if own and other else _two_parties(unused)
    optional["duration_s"] = optional["duration_s"] or unused.unnamed(_NUMBER, _is_duration)
    optional["antenna"] = optional["antenna"] or _unnamed_antenna(unused)
    optional |= {"kind": kind, "direction": direction}
    required = {names[0]: pair[0], names[1]: pair[1], "started_at": started_at}
    return required | _found(optional) | ({} if optional["antenna"] else _found(_position(unused)))


def _locations(unused: _Unused) -> Fields:
    antenna, observed_at, line = _antenna(unused), _moment(unused), _line(unused)
    position = {} if antenna else _found(_position(unused))
    place = position or {"antenna": antenna or _unnamed_antenna(unused)}
    return {"line": line, "observed_at": observed_at} | place


def _antennas(unused: _Unused) -> Fields:
    position = _position(unused)
    if unused.has_header and any(_is(each, "line") for each in unused.columns):
        return {"antenna": []}
    antenna = _antenna(unused) or unused.first(_NAME, _is_unique)
    return {"antenna": antenna} | position | _named(unused, "site", "area")


def _subscribers(unused: _Unused) -> Fields:
    days = ("date", "time")
    line = _line(unused)
    optional = {
        "account": unused.named("account") or unused.unnamed(_LINE),
        "activated_on": unused.named("activated_on", days) or unused.unnamed(days),
    }
    return {"line": line} | _found(optional) | _named(unused, "address", "line_type", "person")


def _bank(unused: _Unused) -> Fields:
    side_by_side = len(monthly_incomes([each.name for each in unused.columns])) > 1
    line, days = _line(unused), ("date", "time")
    month = unused.named("income_month", days) or unused.unnamed(days)
    age = unused.named("age", _NUMBER) or unused.unnamed(("integer",), _within(14, 120))
    optional = _found({"income_month": month, "age": age}) | _named(unused, "client")
    if side_by_side:  # the reader finds these columns itself
        return {"line": line} | optional
    income = unused.named("income", (*_NUMBER, "word"))
    if not income and len(unused.columns) <= 3:  # among more, a number could be anything
        income = unused.unnamed(("decimal",)) or unused.unnamed(("integer",))
    return {"line": line, "income": income} | optional


def _corrections(unused: _Unused) -> Fields:
    line_a, line_b = unused.first(_LINE), unused.first(_LINE)
    relation = unused.named("relation") or unused.first(("word",))
    return {"line_a": line_a, "line_b": line_b, "relation": relation}


_GUESSES: dict[str, Callable[[_Unused], Fields]] = {
    "cdr": _cdr,
    "locations": _locations,
    "antennas": _antennas,
    "subscribers": _subscribers,
    "bank": _bank,
    "known_households": lambda u: {"household": u.named("household"), "line": _line(u)},
    "opt_out": lambda unused: {"line": _line(unused)} | _named(unused, "lifted"),
    "corrections": _corrections,
}


def _line(unused: _Unused) -> list[Column]:
    return unused.named("line") or unused.first(("phone",)) or unused.first(("key",))


def _two_parties(unused: _Unused) -> list[list[Column]]:
    """Callers are called too, so their two columns share values. Record and SIM IDs share none."""
    values = {each: set(each.values) for each in unused.columns if each.kind in _LINE}
    pairs = [(a, b) for a, b in combinations(values, 2) if a.values != b.values]
    shared = {(a, b): len(values[a] & values[b]) for a, b in pairs}
    if not any(shared.values()):
        # In a few rows, look for the only two columns whose values have one length.
        lengths = {each: median(map(len, texts)) for each, texts in values.items()}
        shared = {(a, b): 1 for a, b in pairs if lengths[a] == lengths[b]}
        if len(shared) != 1:
            return [unused.first(("phone",)), unused.first(("phone",))]
    return [unused.take([column]) for column in max(shared, key=shared.__getitem__)]


def _moment(unused: _Unused) -> list[Column]:
    if time := unused.named("time", ("time",)) or unused.first(("time",)):
        return time
    if day := unused.named("time", ("date",)) or unused.first(("date",)):
        clock = unused.named("clock", ("clock",)) or unused.first(("clock",))
        return day + clock if clock else []
    return []


def _antenna(unused: _Unused) -> list[Column]:
    """A cell's number is unique only within its location area, which OpenCelliD calls `area`."""
    cell = unused.named("antenna")
    if not cell or cell[0].kind != "integer":
        return cell
    has_mcc = any(plain(each.name) == "mcc" for each in unused.columns)
    return (unused.named("lac") or (unused.named("area") if has_mcc else [])) + cell


def _unnamed_antenna(unused: _Unused) -> list[Column]:
    def recurs(column: Column) -> bool:
        return 2 < len(set(column.values)) < len(column.values)

    return unused.unnamed(("key",), recurs)


def _position(unused: _Unused) -> Fields:
    return {
        name: unused.named(name, _NUMBER) or unused.unnamed(("decimal",), _within(-most, most))
        for name, most in (("latitude", 90), ("longitude", 180))
    }


def _named(unused: _Unused, *fields: str) -> Fields:
    return _found({field: unused.named(field) for field in fields})


def _found(fields: Fields) -> Fields:
    return {field: columns for field, columns in fields.items() if columns}


def _is(column: Column, field: str) -> bool:
    return rank(field, column.name) is not None


def _is_unique(column: Column) -> bool:
    return len(set(column.values)) > MOST * len(column.values)


def _is_duration(column: Column) -> bool:
    """Seconds vary from call to call, where the numbers of cells and codes recur."""
    return _within(0, 86_400)(column) and len(set(column.values)) > min(20, len(column.values) / 4)


def _tells(column: Column, part: int) -> bool:
    """Whether most of its values are usual codes for a kind (part 0) or a direction (part 1)."""
    return sum(bool(meaning_of(value)[part]) for value in column.values) > len(column.values) / 2


def _within(low: float, high: float) -> Callable[[Column], bool]:
    def test(column: Column) -> bool:
        numbers = column.numbers
        return bool(((numbers >= low) & (numbers <= high)).sum() > MOST * len(column.values))

    return test
