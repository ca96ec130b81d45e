-- From `surveys` and `new_holders`: the true homes of the newest delivery that lists any, unless
-- that is over a year old.
SELECT key, min(household) AS household
FROM surveys LEFT JOIN new_holders USING (key)
WHERE month = (SELECT max(month) FROM surveys)
  AND month > getvariable('month') - INTERVAL 1 YEAR
  AND (held_since IS NULL OR month >= date_trunc('month', held_since))
GROUP BY key
ORDER BY key < 0, key  -- the order of the keys as unsigned numbers
