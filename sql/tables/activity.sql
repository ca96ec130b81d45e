-- Events by local hour, for the checks and the report.
WITH hourly AS (
    SELECT
        'cdr' AS feed, second // 3600 AS hour, count(*) AS events,
        count(CASE WHEN caller = callee THEN 1 END) AS self_calls,
        count(CASE WHEN NOT sms AND seconds = 0 THEN 1 END) AS missed,
        count(CASE WHEN service THEN 1 END) AS service
    FROM calls GROUP BY 2
    UNION ALL
    SELECT 'locations', second // 3600, count(*), 0, 0, 0 FROM distinct_locations GROUP BY 2
)
SELECT
    feed, DATE '1970-01-01' + (hour // 24)::INT AS day, (hour % 24)::INT AS hour,
    events, self_calls, missed, service
FROM hourly
