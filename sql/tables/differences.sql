-- From `old_members`, `old_incomes`, `old_homes` and their `new_` namesakes: how two builds of one
-- month differ. Only lines that are in both are compared, and for income, household IDs in both.
WITH lines AS (
    SELECT old.household_id AS old_id, new.household_id AS new_id
    FROM old_members AS old JOIN new_members AS new USING (line)
), ids AS (
    SELECT
        count(*) AS lines,
        count(*) FILTER (old_id <> new_id) AS ids_changed,
        count(DISTINCT old_id) AS homes_before,
        count(DISTINCT new_id) AS homes_after
    FROM lines
), split AS (
    SELECT count(*) AS homes_split
    FROM (SELECT old_id FROM lines GROUP BY old_id HAVING min(new_id) <> max(new_id))
), merged AS (
    SELECT count(*) AS homes_merged
    FROM (SELECT new_id FROM lines GROUP BY new_id HAVING min(old_id) <> max(old_id))
), incomes AS (
    SELECT
        count(*) FILTER (old.category = 'low' AND new.category = 'high') AS low_to_high,
        count(*) FILTER (old.category = 'high' AND new.category = 'low') AS high_to_low,
        count(*) FILTER (old.category IS NULL AND new.category IS NOT NULL) AS categories_gained,
        count(*) FILTER (old.category IS NOT NULL AND new.category IS NULL) AS categories_lost,
        count(*) FILTER (old.band <> new.band) AS bands_changed,
        count(*) FILTER (old.likely_high <> new.likely_high) AS likely_high_flipped
    FROM old_incomes AS old JOIN new_incomes AS new USING (line)
), homes AS (
    SELECT count(*) FILTER (old.category <> new.category) AS homes_flipped
    FROM old_homes AS old JOIN new_homes AS new USING (household_id)
)
SELECT * FROM ids, split, merged, incomes, homes
