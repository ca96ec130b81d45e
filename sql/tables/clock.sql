-- What each local hour from `since` until `until` means. Events join on `hour_of` their time, which
-- also drops those outside the range. Bit d of a mask is day d of the month, and bit 0 its eve.
WITH hours AS (
    SELECT
        starts,
        hour(starts) AS of_day,
        1::UINTEGER << day(starts) AS day_bit,
        of_day >= getvariable('night_starts') OR of_day < getvariable('night_ends') AS night,
        of_day >= 9 AND of_day < 18 AS daytime,
        isodow(starts) > 5 AS weekend
    FROM range(getvariable('since'), getvariable('until'), INTERVAL 1 HOUR) AS hours (starts)
)
SELECT
    hour_of(starts) AS hour,
    date_trunc('month', starts)::DATE AS month,
    day_bit,
    night,
    of_day >= 18 AND NOT night AS evening,
    daytime AND NOT weekend AS work,
    weekend,
    (CASE WHEN NOT night THEN 0 WHEN of_day < 12 THEN day_bit >> 1 ELSE day_bit END)::UINTEGER
        AS nights,
    (CASE WHEN daytime THEN day_bit ELSE 0 END)::UINTEGER AS days,
    (CASE WHEN night OR daytime THEN 0 ELSE day_bit END)::UINTEGER AS shoulder_hours
FROM hours
