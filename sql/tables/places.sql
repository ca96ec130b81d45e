-- The nights, days and other hours of a month on which a line was seen at an antenna, as masks.
-- Two masks share a word while grouping, since each aggregate costs a tenth of the query.
SELECT
    key, antenna, month,
    (nights_and_days >> 32)::UINTEGER AS nights,
    (nights_and_days & 4294967295)::UINTEGER AS days,
    edges
FROM (
    SELECT key, antenna, month, bit_or(nights::UBIGINT << 32 | days) AS nights_and_days, bit_or(edges) AS edges
    FROM sightings JOIN clock ON hour = second // 3600
    GROUP BY key, antenna, month
)
