-- From `subscribed` and `numbers_before`: every number that has ever subscribed, as of this month.
-- One whose activation date moved later is recycled, and its earlier records were someone else's.
SELECT
    coalesce(now.key, before.key) AS key,
    coalesce(now.activated_on, before.activated_on) AS activated_on,
    CASE WHEN now.activated_on > before.activated_on THEN greatest(
        least(now.activated_on, last_day(getvariable('month'))),
        (before.last_month + INTERVAL 1 MONTH)::DATE
    ) ELSE before.held_since END AS held_since,
    CASE WHEN now.key IS NULL THEN before.last_month ELSE getvariable('month') END AS last_month,
    coalesce(now.activated_on > before.activated_on, false) AS recycled
FROM subscribed AS now FULL JOIN numbers_before AS before ON now.key = before.key
