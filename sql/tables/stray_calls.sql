-- From `cdr`: records that another delivery may hold too, or hold the other leg of. Those are the
-- ones outside the month and, where legs are delivered, those within `leg_seconds` of its ends.
WITH margin AS (
    SELECT to_seconds(CASE WHEN bool_or(incoming) THEN getvariable('leg_seconds') ELSE 0 END) AS margin
    FROM cdr
)
SELECT cdr.* EXCLUDE (file, file_row)
FROM cdr, margin
WHERE started_at < getvariable('since') + margin OR started_at >= getvariable('until') - margin
