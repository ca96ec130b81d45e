-- From `old_id_changes`, `old_members` and `members`: the month's earlier changes of ID, and those
-- from the revision that this build replaces.
SELECT revision, line, old_household_id, new_household_id FROM old_id_changes
UNION ALL
SELECT getvariable('revision')::INT, new.line, old.household_id, new.household_id
FROM old_members AS old JOIN members AS new USING (key)
WHERE old.household_id <> new.household_id
ORDER BY revision, line
