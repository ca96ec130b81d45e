-- From `stated_corrections` and `new_holders`: the newest word on each pair of lines, oldest first.
-- Within one delivery "apart" wins, and a correction ends when either number changes hands.
SELECT least(key_a, key_b) AS low_key, greatest(key_a, key_b) AS high_key, together
FROM stated_corrections
LEFT JOIN new_holders AS a ON a.key = key_a
LEFT JOIN new_holders AS b ON b.key = key_b
WHERE key_a <> key_b
  AND month >= coalesce(date_trunc('month', greatest(a.held_since, b.held_since)), month)
QUALIFY row_number() OVER (PARTITION BY low_key, high_key ORDER BY month DESC, together) = 1
ORDER BY month, low_key, high_key
