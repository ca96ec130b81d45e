-- One row per subscriber line. Of conflicting rows the latest activation stands, and then the
-- first by its other columns.
WITH listed_twice AS (
    SELECT key FROM subscribers GROUP BY key HAVING count(*) > 1
), rows AS (
    SELECT * EXCLUDE (file, delivered) FROM subscribers
)
SELECT * FROM rows ANTI JOIN listed_twice USING (key)
UNION ALL
SELECT * FROM rows SEMI JOIN listed_twice USING (key)
QUALIFY row_number() OVER (PARTITION BY key ORDER BY activated_on DESC NULLS LAST, rows) = 1
