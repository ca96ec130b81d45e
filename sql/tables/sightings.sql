-- Every time that a line was seen at an antenna: in the locations feed or at either end of a call.
SELECT key, second, antenna FROM distinct_locations
UNION ALL
SELECT caller, second, antenna FROM calls WHERE antenna IS NOT NULL
UNION ALL
SELECT callee, second, callee_antenna FROM calls WHERE callee_antenna IS NOT NULL
