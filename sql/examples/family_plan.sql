-- Who should be offered a family plan? Heads of homes with three lines or more that are not yet
-- on one bill, surest first.
SELECT household_id, head_line, size, payers, round(min(confidence)::numeric, 2) AS confidence
FROM analytics.current_households
JOIN analytics.current_household_members USING (household_id)
WHERE size >= 3 AND payers > 1
GROUP BY household_id, head_line, size, payers
ORDER BY confidence DESC, size DESC, household_id
LIMIT 100;
