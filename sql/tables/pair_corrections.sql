-- The recounted pairs, and the negatives of the summaries that they replace.
SELECT * FROM pairs
UNION ALL
SELECT lo, hi, month, -COLUMNS(* EXCLUDE (lo, hi, month))
FROM delivered_pairs SEMI JOIN recounted USING (lo, hi)
