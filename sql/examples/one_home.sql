-- One home over a year, followed by its lineage so that a change of head doesn't lose it.
WITH home AS (
    -- The largest home. Put `WHERE household_id = '...'` here to choose another.
    SELECT month, lineage_id FROM analytics.current_households ORDER BY size DESC, household_id LIMIT 1
)
SELECT month, household_id, head_line, size, home_antenna, (
    SELECT string_agg(DISTINCT event, ', ' ORDER BY event) FROM analytics.household_events AS e
    WHERE e.month = h.month AND e.household_id = h.household_id
) AS events
FROM analytics.households AS h
WHERE lineage_id = (SELECT lineage_id FROM home) AND month > (SELECT month FROM home) - interval '1 year'
ORDER BY month, household_id;
