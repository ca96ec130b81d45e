-- From `sightings` and `clock`: the days of a month on which a line was seen at an antenna, as masks.
-- Two masks share a word while grouping, since each aggregate costs a tenth of the query.
SELECT
    key, month,
    (nights_and_days >> 32)::UINTEGER AS nights,
    (nights_and_days & 4294967295)::UINTEGER AS days,
    shoulder_hours,
    antenna
FROM (
    SELECT key, antenna, month,
        bit_or(nights::UBIGINT << 32 | days) AS nights_and_days, bit_or(shoulder_hours) AS shoulder_hours
    FROM sightings JOIN clock ON hour = hour_of(observed_at)
    GROUP BY key, antenna, month
)
