-- Homes by size (5 stands for five or more) and income. Needs the role hearthline_income.
SELECT least(size, 5) AS size, coalesce(category, 'unknown') AS income, count(*) AS households, sum(size) AS lines
FROM analytics.current_households
JOIN analytics.current_household_income USING (household_id)
GROUP BY 1, 2
ORDER BY 1, 2;
