-- One row per call or text. Records of two lines that follow each other within `leg_seconds` are
-- a burst, and the n-th incoming leg of a burst is the same call as its n-th outgoing one.
WITH two_sided AS (
    SELECT DISTINCT caller, callee FROM legs WHERE incoming
), gaps AS (
    SELECT *, second - lag(second, 1, second) OVER by_time > getvariable('leg_seconds') AS opens
    FROM legs SEMI JOIN two_sided USING (caller, callee)
    WINDOW by_time AS (PARTITION BY caller, callee, sms ORDER BY second)
), bursts AS (
    SELECT *, sum(opens::INT) OVER (PARTITION BY caller, callee, sms ORDER BY second) AS burst
    FROM gaps
), turns AS (
    SELECT *, row_number() OVER (
        PARTITION BY caller, callee, sms, burst, incoming
        ORDER BY second, seconds, antenna, callee_antenna
    ) AS turn
    FROM bursts
)
SELECT
    caller, callee, sms,
    arg_min(second, incoming) AS second,
    arg_min(seconds, incoming) AS seconds,
    arg_min(antenna, incoming) AS antenna,
    arg_max(callee_antenna, incoming) AS callee_antenna,
    bool_or(service) AS service
FROM turns
GROUP BY caller, callee, sms, burst, turn
UNION ALL
SELECT caller, callee, sms, second, seconds, antenna, callee_antenna, service
FROM legs ANTI JOIN two_sided USING (caller, callee)
