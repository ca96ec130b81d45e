-- From `household_members`: the build's rows.
SELECT * FROM hearthline.household_members WHERE month = :month AND build_id = :build
