-- From `household_counts`: the build's rows.
SELECT * FROM hearthline.household_counts WHERE build_id = :build
