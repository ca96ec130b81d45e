-- From `line_income`: the build's rows.
SELECT * FROM hearthline.line_income WHERE month = :month AND build_id = :build
