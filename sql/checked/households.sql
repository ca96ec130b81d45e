-- From `households`: the build's rows, with the lines that share a home or are in a large one.
SELECT
    household_id, size,
    CASE WHEN size > 1 THEN size ELSE 0 END AS lines_sharing,
    CASE WHEN size > :large_household THEN size ELSE 0 END AS lines_in_large
FROM hearthline.households WHERE month = :month AND build_id = :build
