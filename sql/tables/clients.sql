-- From `bank`, `new_holders` and `left_out`: each line's mean income over the bank's window. The
-- newest delivery wins for a line and month, and several clients on one line count as their mean.
-- Decimals add up alike in any order.
WITH stated AS (
    SELECT key, income_month, income, age, month
    FROM bank LEFT JOIN new_holders USING (key)
    WHERE income_month BETWEEN getvariable('bank_since') AND getvariable('month')
      AND (held_since IS NULL OR income_month >= date_trunc('month', held_since))
      AND key NOT IN (SELECT key FROM left_out WHERE NOT machine)
), newest AS (
    SELECT key, income_month, max(month) AS month FROM stated GROUP BY ALL
), monthly AS (
    SELECT key, avg(income::DECIMAL(38, 6)) AS income, max(age) AS age
    FROM stated SEMI JOIN newest USING (key, income_month, month)
    GROUP BY key, income_month
)
SELECT key, avg(income::DECIMAL(38, 6)) AS income, max(age) AS age FROM monthly GROUP BY key
ORDER BY key < 0, key  -- the order of the keys as unsigned numbers
