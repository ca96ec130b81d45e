"""A build's counts and scores: small tables that name no line."""

from sqlalchemy import ARRAY, BigInteger, Column, Double, Integer, Table, Text

from hearthline.warehouse.tables.columns import counts, metadata


def _table(name: str, *columns: Column) -> Table:
    return Table(name, metadata, Column("build_id", BigInteger, primary_key=True), *columns)


def _key(name: str, kind: type = Text) -> Column:
    return Column(name, kind, primary_key=True)


def _numbers(*names: str) -> list[Column]:
    return [Column(name, Double) for name in names]


# Written by `validate`: the delivery's figures that the next month is compared with. A share is
# `value` out of `out_of`, and its `subject` is a feed or a column. See `warehouse.profiles`.
profiles = _table(
    "profiles", _key("name"), _key("subject"), Column("value", Double), Column("out_of", BigInteger)
)
# Written by `validate` and `validate_results`: the figure behind each of the checks' measures.
statistics = _table("statistics", _key("stage"), _key("name"), Column("value", Double))

# Written by `detect_households`.
detection_scores = _table(
    "detection_scores",
    Column("method", Text),
    Column("taught_by", Text),
    *counts("candidates", "service_numbers", "sites", "placeholders"),
    *_numbers("mean_confidence", "expected_f1", "account_f1"),
    *_numbers("held_out_f1", "held_out_f1_low", "held_out_f1_high"),
)
# What the methods lacked, in words. The topic is `households` or `income`.
notes = _table("notes", _key("topic"), _key("position", Integer), Column("note", Text))

# Written by `carry_ids`.
household_counts = _table(
    "household_counts",
    *counts("lines", "households", "recycled", "lines_compared", "lines_kept_id"),
    *counts("households_before", "households_kept"),
)
household_sizes = _table("household_sizes", _key("size", Integer), Column("households", Integer))
event_counts = _table("event_counts", _key("event"), Column("events", Integer))

# Written by `infer_income`.
income_cuts = _table("income_cuts", Column("cut", Double), Column("bands", ARRAY(Double)))
income_scores = _table(
    "income_scores",
    _key("position", Integer),
    Column("scope", Text),
    Column("segment", Text),
    Column("lines", Integer),
    *_numbers("auc", "calibration_error", "coverage"),
    *_numbers("predicted_high", "observed_high", "bias", "bias_margin"),
)
household_scores = _table(
    "household_scores",
    _key("position", Integer),
    Column("scope", Text),
    Column("segment", Text),
    Column("lines", Integer),
    *_numbers("precision", "recall", "f1", "account_f1"),
)
# Only what may be published, already rounded. A row with no `area` is a square of the report's map.
areas = _table(
    "areas",
    _key("position", Integer),
    Column("area", Text),
    *counts("lines", "households", "people", "income_lines"),
    *_numbers("share_high", "latitude", "longitude"),
)
income_thresholds = _table(
    "income_thresholds", _key("threshold", Double), *_numbers("precision", "recall", "accuracy")
)
# The points of the report's pictures: see `hearthline.income.figures`.
income_figures = _table(
    "income_figures",
    *map(_key, ("figure", "method", "series")),
    _key("point", Integer),
    *_numbers("x", "y", "value"),
    Column("lines", Integer),
)

# Written by `carry_ids` and `infer_income`, for the report: see `hearthline.report.totals`.
totals = _table("totals", _key("topic"), _key("name"), Column("value", Double))

# Written by `hearthline compare`.
income_comparison = _table(
    "income_comparison",
    _key("position", Integer),
    *(Column(name, Text) for name in ("graph", "model", "level")),
    *_numbers("accuracy", "precision", "recall", "auc", "f1", "f4"),
    *_numbers("fit_seconds", "predict_seconds"),
)
