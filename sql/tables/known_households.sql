-- The true homes of the newest delivery that lists any, unless that is over a year old.
SELECT key, min(household) AS household
FROM surveys LEFT JOIN new_holders USING (key)
WHERE delivered = (SELECT max(delivered) FROM surveys)
  AND delivered > getvariable('month') - INTERVAL 1 YEAR
  AND (held_since IS NULL OR delivered >= date_trunc('month', held_since))
GROUP BY key
ORDER BY key
