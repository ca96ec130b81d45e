-- From `locations` and `calls`: every time that a line was seen at an antenna.
SELECT key, observed_at, antenna FROM locations
UNION ALL
SELECT caller_key, started_at, antenna FROM calls WHERE antenna IS NOT NULL
UNION ALL
SELECT callee_key, started_at, callee_antenna FROM calls WHERE callee_antenna IS NOT NULL
