-- The window's masks per line and antenna, counted in days from the eve of its first month.
WITH monthly AS (
    SELECT
        key, antenna, (month - getvariable('since')::DATE)::UBIGINT AS shift,
        -- A recycled number keeps only the days of its new holder.
        least(greatest(coalesce(held_since - month + 1, 0), 0), 32)::UBIGINT AS first_bit,
        (4294967295::UBIGINT >> first_bit) << first_bit AS held,
        nights & held AS nights, days & held AS days, edges & held AS edges
    FROM (FROM delivered_places UNION ALL BY NAME FROM places) LEFT JOIN handovers USING (key)
    WHERE key NOT IN (FROM silenced)
)
SELECT
    key, antenna,
    bit_or(low_word(nights, shift)) AS nights_0, bit_or(high_word(nights, shift)) AS nights_1,
    bit_or(low_word(days, shift)) AS days_0, bit_or(high_word(days, shift)) AS days_1,
    bit_or(low_word(edges, shift)) AS edges_0, bit_or(high_word(edges, shift)) AS edges_1
FROM monthly
WHERE nights | days | edges <> 0
GROUP BY key, antenna
