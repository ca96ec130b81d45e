-- From `subscribers`: the rows that lose to another of their line, as rows of `duplicates`. The
-- latest activation stands, and then the first by its other columns.
SELECT 'subscribers' AS feed, file, file_row, 'conflict' AS reason
FROM (SELECT *, row(*COLUMNS(* EXCLUDE (file, file_row))) AS facts FROM subscribers)
QUALIFY row_number() OVER (PARTITION BY key ORDER BY activated_on DESC NULLS LAST, facts) > 1
