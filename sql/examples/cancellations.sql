-- How many lines were cancelled each month, and how many people only took a new number?
SELECT
    month,
    count(*) FILTER (WHERE event = 'left' AND reason IN ('left_network', 'recycled')) AS cancelled_lines,
    count(*) FILTER (WHERE event = 'renumbered') AS changed_numbers
FROM analytics.household_events
GROUP BY month
ORDER BY month;
