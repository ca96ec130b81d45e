-- Everyone who has ever subscribed, as of this month. A line whose activation date moved later is
-- a recycled number, and its records before `held_since` were someone else's.
SELECT
    coalesce(now.key, before.key) AS key,
    coalesce(now.activated_on, before.activated_on) AS activated_on,
    coalesce(now.activated_on > before.activated_on, false) AS recycled,
    CASE WHEN now.activated_on > before.activated_on THEN greatest(
        least(now.activated_on, last_day(getvariable('month'))),
        (before.last_month + INTERVAL 1 MONTH)::DATE
    ) ELSE before.held_since END AS held_since,
    CASE WHEN now.key IS NULL THEN before.last_month ELSE getvariable('month') END AS last_month,
    coalesce(before.founded, 0) AS founded
FROM roster AS now FULL JOIN people_before AS before ON now.key = before.key
