-- Which high-income homes pay for their lines separately? Needs the role hearthline_income.
SELECT household_id, head_line, size, payers, round(p_high::numeric, 2) AS p_high
FROM analytics.current_households
JOIN analytics.current_household_income USING (household_id)
WHERE category = 'high' AND payers > 1
ORDER BY payers DESC, p_high DESC, household_id
LIMIT 100;
