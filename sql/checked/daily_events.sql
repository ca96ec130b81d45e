-- From `hourly_events`: one row for each day of the month, and for each other day with records.
SELECT
    day::date,
    CASE WHEN in_month THEN coalesce(cdr, 0) END AS cdr,
    CASE WHEN in_month THEN coalesce(locations, 0) END AS locations,
    CASE WHEN in_month THEN coalesce(service_calls, 0) END AS service_calls,
    CASE WHEN in_month THEN 0 ELSE cdr END AS cdr_of_other_months,
    CASE WHEN in_month THEN 0 ELSE locations END AS locations_of_other_months
FROM (
    SELECT day::date, true AS in_month FROM generate_series(
        CAST(:month AS timestamp), CAST(:month AS timestamp) + interval '1 month - 1 day', '1 day'
    ) AS day
) AS calendar
FULL JOIN (
    SELECT
        day,
        sum(events) FILTER (WHERE feed = 'cdr')::bigint AS cdr,
        sum(events) FILTER (WHERE feed = 'locations')::bigint AS locations,
        sum(service)::bigint AS service_calls
    FROM hearthline.hourly_events WHERE month = :month AND delivery_id = :delivery
    GROUP BY day
) AS counted USING (day)
