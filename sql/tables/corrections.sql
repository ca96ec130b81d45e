-- The newest word on each pair of lines, oldest first. Within one delivery "apart" wins, and a
-- correction ends when either number changes hands.
SELECT least(key_a, key_b) AS lo, greatest(key_a, key_b) AS hi, together
FROM stated_corrections
LEFT JOIN new_holders AS a ON a.key = key_a
LEFT JOIN new_holders AS b ON b.key = key_b
WHERE key_a <> key_b
  AND delivered >= coalesce(date_trunc('month', greatest(a.held_since, b.held_since)), delivered)
QUALIFY row_number() OVER (PARTITION BY lo, hi ORDER BY delivered DESC, together) = 1
ORDER BY delivered, lo, hi
