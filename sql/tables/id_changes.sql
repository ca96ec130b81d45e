-- The month's earlier changes of ID, and those from the revision that this build replaces.
SELECT * FROM old_id_changes WHERE key NOT IN (FROM left_out)
UNION ALL
SELECT key, getvariable('revision')::INT, new.line, old.household_id, new.household_id
FROM old_members AS old JOIN members AS new USING (key)
WHERE old.household_id <> new.household_id
ORDER BY revision, line
