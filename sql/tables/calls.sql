-- From `cdr` and its `legs`: one row per call or text.
SELECT
    caller_key, callee_key, is_text,
    arg_min(started_at, incoming) AS started_at,
    arg_min(duration_s, incoming) AS duration_s,
    arg_min(antenna, incoming) AS antenna,
    arg_max(callee_antenna, incoming) AS callee_antenna,
    bool_or(service) AS service
FROM legs
GROUP BY caller_key, callee_key, is_text, burst, turn
UNION ALL
SELECT caller_key, callee_key, is_text, started_at, duration_s, antenna, callee_antenna, service
FROM cdr ANTI JOIN legs USING (caller_key, callee_key)
