-- Which homes are one cancellation away from losing three lines? Those with three on one account.
SELECT household_id, account, count(*) AS lines_at_stake
FROM analytics.current_household_members
WHERE account IS NOT NULL
  AND household_id IN (SELECT household_id FROM analytics.current_households WHERE size >= 3)
GROUP BY household_id, account
HAVING count(*) >= 3
ORDER BY lines_at_stake DESC, household_id, account
LIMIT 100;
