-- Pairs whose monthly summaries can't just be added up: one of their records strayed into another
-- delivery, or one of their numbers changed hands.
SELECT least(caller, callee) AS lo, greatest(caller, callee) AS hi FROM stray_calls
WHERE second >= epoch(getvariable('since'))::BIGINT AND second < epoch(getvariable('until'))::BIGINT
UNION
SELECT lo, hi FROM delivered_pairs
WHERE lo IN (SELECT key FROM handovers) OR hi IN (SELECT key FROM handovers)
