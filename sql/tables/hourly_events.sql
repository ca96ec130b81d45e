-- From `calls` and `locations`: events by local hour.
WITH hourly AS (
    SELECT
        'cdr' AS feed, hour_of(started_at) AS hour, count(*) AS events,
        count(CASE WHEN caller_key = callee_key THEN 1 END) AS self_calls,
        count(CASE WHEN NOT is_text AND duration_s = 0 THEN 1 END) AS missed,
        count(CASE WHEN service THEN 1 END) AS service
    FROM calls GROUP BY 2
    UNION ALL
    SELECT 'locations', hour_of(observed_at), count(*), 0, 0, 0 FROM locations GROUP BY 2
)
SELECT
    feed, DATE '1970-01-01' + (hour // 24)::INT AS day, (hour % 24)::INT AS hour,
    events, self_calls, missed, service
FROM hourly
