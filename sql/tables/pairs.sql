-- A month's traffic between two lines. "Up" runs from the lower key to the higher.
-- Self-calls, missed calls and service numbers make no pair.
SELECT
    least(caller, callee) AS lo,
    greatest(caller, callee) AS hi,
    month,
    count(CASE WHEN NOT sms AND caller < callee THEN 1 END)::INT AS calls_up,
    count(CASE WHEN NOT sms AND caller > callee THEN 1 END)::INT AS calls_down,
    count(CASE WHEN sms AND caller < callee THEN 1 END)::INT AS texts_up,
    count(CASE WHEN sms AND caller > callee THEN 1 END)::INT AS texts_down,
    least(sum(CASE WHEN NOT sms AND caller < callee THEN coalesce(seconds, 0) ELSE 0 END), 1 << 28)::INT AS seconds_up,
    least(sum(CASE WHEN NOT sms AND caller > callee THEN coalesce(seconds, 0) ELSE 0 END), 1 << 28)::INT AS seconds_down,
    count(CASE WHEN NOT sms THEN seconds END)::INT AS timed,
    count(CASE WHEN night THEN 1 END)::INT AS night,
    count(CASE WHEN evening THEN 1 END)::INT AS evening,
    count(CASE WHEN work THEN 1 END)::INT AS work,
    count(CASE WHEN weekend THEN 1 END)::INT AS weekend,
    bit_count(bit_or(day_bit))::INT AS days
FROM calls JOIN clock ON hour = second // 3600
WHERE caller <> callee AND NOT service AND (sms OR seconds IS DISTINCT FROM 0)
GROUP BY lo, hi, month
