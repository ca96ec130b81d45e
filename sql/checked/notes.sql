-- From `notes`: the build's rows.
SELECT * FROM hearthline.notes WHERE build_id = :build
