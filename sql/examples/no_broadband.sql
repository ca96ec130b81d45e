-- Which homes have no broadband? Needs a `broadband` column of yes and no in the subscribers feed,
-- and pass_through = ["broadband"] in hearthline.toml.
SELECT household_id, head_line, size
FROM analytics.current_households AS h
WHERE NOT EXISTS (
    SELECT FROM analytics.current_household_members AS m
    WHERE m.household_id = h.household_id AND broadband = 'yes'
)
ORDER BY size DESC, household_id
LIMIT 100;
