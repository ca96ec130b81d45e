-- Records that another delivery may hold too, or hold the other leg of: those outside the month
-- and, where legs are delivered, those within `leg_seconds` of its ends.
WITH margin AS (
    SELECT CASE WHEN bool_or(incoming) THEN getvariable('leg_seconds') ELSE 0 END AS margin
    FROM cdr
)
SELECT cdr.*
FROM cdr, margin
WHERE second < epoch(getvariable('since'))::BIGINT + margin
   OR second >= epoch(getvariable('until'))::BIGINT - margin
