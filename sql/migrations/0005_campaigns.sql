-- Payers: a line without an account is prepaid, so it pays for itself.

ALTER TABLE hearthline.households ADD payers int;

UPDATE hearthline.households AS h SET payers = h.accounts + lines.prepaid
FROM (
    SELECT build_id, household_id, count(*) - count(account) AS prepaid
    FROM hearthline.household_members GROUP BY build_id, household_id
) AS lines
WHERE (h.build_id, h.household_id) = (lines.build_id, lines.household_id);

CREATE OR REPLACE VIEW analytics.households AS
SELECT
    month, household_id, CASE WHEN head.line IS NULL THEN head_line END AS head_line, size, accounts,
    home_antenna, community, first_month, lineage_id, people, people_elsewhere, home_site, payers
FROM hearthline.households JOIN hearthline.published USING (month, build_id)
LEFT JOIN hearthline.hidden_households USING (build_id, household_id)
LEFT JOIN hearthline.hidden_lines AS head ON head.line = head_line
WHERE wholly IS NOT TRUE;

CREATE OR REPLACE VIEW analytics.current_households AS
SELECT * FROM analytics.households WHERE month = (SELECT max(month) FROM hearthline.published);

COMMENT ON COLUMN analytics.households.payers IS 'Its billing accounts, plus one for each line that has no account, such as a prepaid line.';
COMMENT ON COLUMN analytics.current_households.payers IS 'Its billing accounts, plus one for each line that has no account, such as a prepaid line.';
