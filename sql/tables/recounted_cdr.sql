-- Every record of the recounted pairs, less those from before a number changed hands.
SELECT records.*
FROM (FROM delivered_cdr UNION ALL BY NAME FROM stray_calls) AS records
SEMI JOIN recounted ON lo = least(caller, callee) AND hi = greatest(caller, callee)
LEFT JOIN handovers AS calling ON calling.key = caller
LEFT JOIN handovers AS called ON called.key = callee
WHERE second >= coalesce(epoch(greatest(calling.held_since, called.held_since)), 0)
