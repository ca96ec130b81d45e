-- From `cdr`: the records of callers and callees that have an incoming leg, each with its call.
-- Records that follow each other within `leg_seconds` are a burst, and the n-th incoming leg of a
-- burst is the same call as its n-th outgoing one.
WITH gaps AS (
    SELECT *, started_at - lag(started_at, 1, started_at) OVER by_time
        > to_seconds(getvariable('leg_seconds')) AS opens
    FROM cdr SEMI JOIN (FROM cdr WHERE incoming) USING (caller_key, callee_key)
    WINDOW by_time AS (PARTITION BY caller_key, callee_key, is_text ORDER BY started_at)
), bursts AS (
    SELECT * EXCLUDE (opens), sum(opens::INT)
        OVER (PARTITION BY caller_key, callee_key, is_text ORDER BY started_at) AS burst
    FROM gaps
)
SELECT *, row_number() OVER (
    PARTITION BY caller_key, callee_key, is_text, burst, incoming
    ORDER BY started_at, duration_s, antenna, callee_antenna, service
) AS turn
FROM bursts
