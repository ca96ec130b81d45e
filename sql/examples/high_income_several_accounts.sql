-- Which high-income homes hold lines on several accounts? Needs the role hearthline_income.
SELECT household_id, head_line, size, accounts, round(p_high::numeric, 2) AS p_high
FROM analytics.current_households
JOIN analytics.current_household_income USING (household_id)
WHERE category = 'high' AND accounts > 1
ORDER BY accounts DESC, p_high DESC, household_id
LIMIT 100;
