-- The nights, days and other hours of a month on which a line was seen at an antenna, as masks.
SELECT
    key, antenna, month,
    bit_or(nights) AS nights, bit_or(days) AS days, bit_or(edges) AS edges, count(*)::INT AS events
FROM sightings JOIN clock ON hour = second // 3600
GROUP BY key, antenna, month
