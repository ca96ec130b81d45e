-- From `near_records` and `new_holders`: the records less those from before a number changed hands.
SELECT near_records.*
FROM near_records
LEFT JOIN new_holders AS calling ON calling.key = caller_key
LEFT JOIN new_holders AS called ON called.key = callee_key
WHERE started_at >= coalesce(greatest(calling.held_since, called.held_since), started_at)
