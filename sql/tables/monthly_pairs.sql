-- From `calls` and `clock`: a month's traffic between two lines.
-- Self-calls, missed calls and service numbers make no pair.
SELECT
    least(caller_key, callee_key) AS key_a,
    greatest(caller_key, callee_key) AS key_b,
    month,
    count(CASE WHEN NOT is_text AND from_a THEN 1 END)::INT AS calls_ab,
    count(CASE WHEN NOT is_text AND NOT from_a THEN 1 END)::INT AS calls_ba,
    count(CASE WHEN is_text AND from_a THEN 1 END)::INT AS texts_ab,
    count(CASE WHEN is_text AND NOT from_a THEN 1 END)::INT AS texts_ba,
    -- Capped, so that a window's sum fits in 32 bits.
    least(sum(CASE WHEN from_a THEN spoken ELSE 0 END), 1 << 28)::INT AS seconds_ab,
    least(sum(CASE WHEN from_a THEN 0 ELSE spoken END), 1 << 28)::INT AS seconds_ba,
    count(CASE WHEN NOT is_text THEN duration_s END)::INT AS timed,
    count(CASE WHEN night THEN 1 END)::INT AS night,
    count(CASE WHEN evening THEN 1 END)::INT AS evening,
    count(CASE WHEN work THEN 1 END)::INT AS work,
    count(CASE WHEN weekend THEN 1 END)::INT AS weekend,
    bit_count(bit_or(day_bit))::INT AS days
FROM (
    SELECT *, caller_key < callee_key AS from_a,
        CASE WHEN is_text THEN 0 ELSE coalesce(duration_s, 0) END AS spoken
    FROM calls
) JOIN clock ON hour = hour_of(started_at)
WHERE caller_key <> callee_key AND NOT service AND (is_text OR duration_s IS DISTINCT FROM 0)
GROUP BY key_a, key_b, month
