"""The typed rows that each feed gives, whatever its files looked like."""

import pyarrow as pa
import pyarrow.compute as pc

_TIME = pa.timestamp("s")

# The digest of the subscribers' `person`. No passed-through column can have this name.
PERSON = "_person"

# The fields of a layout that hold a line, and those that hold a date.
LINE_FIELDS = ("line", "caller", "callee", "other", "line_a", "line_b")
TIME_FIELDS = ("started_at", "observed_at", "activated_on", "income_month")

SCHEMAS: dict[str, pa.Schema] = {
    "cdr": pa.schema(
        {
            "caller": pa.uint64(),  # 0 if the number was withheld, which makes it a `service`
            "callee": pa.uint64(),
            "at": _TIME,
            "sms": pa.bool_(),
            "seconds": pa.int32(),
            "antenna": pa.string(),
            "callee_antenna": pa.string(),
            "incoming": pa.bool_(),
            "service": pa.bool_(),
        }
    ),
    "locations": pa.schema({"key": pa.uint64(), "at": _TIME, "antenna": pa.string()}),
    # The columns that `pass_through` names follow these, as text.
    "subscribers": pa.schema(
        {
            "key": pa.uint64(),
            "line": pa.string(),
            "account": pa.string(),
            "activated_on": pa.date32(),
            "address": pa.string(),
            "machine": pa.bool_(),
            PERSON: pa.uint64(),
        }
    ),
    "bank": pa.schema(
        {
            "key": pa.uint64(),
            "client": pa.string(),
            "income_month": pa.date32(),
            "income": pa.float64(),
            "age": pa.float32(),
        }
    ),
    "antennas": pa.schema(
        {
            "antenna": pa.string(),
            "latitude": pa.float64(),
            "longitude": pa.float64(),
            "site": pa.string(),
            "area": pa.string(),
        }
    ),
    "known_households": pa.schema({"key": pa.uint64(), "household": pa.string()}),
    "opt_out": pa.schema({"key": pa.uint64(), "lifted": pa.bool_()}),
    "corrections": pa.schema({"key_a": pa.uint64(), "key_b": pa.uint64(), "together": pa.bool_()}),
}


def schema_of(feed: str, pass_through: list[str]) -> pa.Schema:
    """A feed's schema under the settings."""
    extra = pass_through if feed == "subscribers" else []
    return pa.schema([*SCHEMAS[feed], *(pa.field(name, pa.string()) for name in extra)])


def place_names(latitudes: pa.Array, longitudes: pa.Array) -> pa.Array:
    """The names of the antennas that coordinates stand for, to about a metre."""
    coded = (degrees.dictionary_encode() for degrees in (latitudes, longitudes))
    texts = (
        each.dictionary.cast(pa.decimal128(8, 5)).cast(pa.string()).take(each.indices)
        for each in coded
    )
    return pc.binary_join_element_wise(*texts, ",")
