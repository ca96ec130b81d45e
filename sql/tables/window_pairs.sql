-- The window's traffic per pair: its months' summaries, with the recounted pairs in their place.
WITH monthly AS (
    SELECT * FROM delivered_pairs ANTI JOIN recounted USING (lo, hi)
    UNION ALL BY NAME
    SELECT * FROM pairs
)
SELECT
    lo, hi,
    sum(COLUMNS(* EXCLUDE (lo, hi, month)))::INT,
    sum(CASE WHEN month = getvariable('month')
        THEN calls_up + calls_down + texts_up + texts_down ELSE 0 END)::INT AS recent
FROM monthly
WHERE lo NOT IN (FROM silenced) AND hi NOT IN (FROM silenced)
GROUP BY lo, hi
