-- The analysts' views hide lines that have opted out: see `hearthline.privacy.hiding`.

CALL hearthline.define_member_views();

CREATE OR REPLACE VIEW analytics.line_income AS
SELECT month, line, category, band, p_high, p_lower, source, likely_high
FROM hearthline.line_income AS i JOIN hearthline.published USING (month, build_id)
WHERE NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE line = i.line);

CREATE OR REPLACE VIEW analytics.id_changes AS
SELECT month, revision, line, old_household_id, new_household_id
FROM hearthline.id_changes AS c JOIN hearthline.published USING (month, build_id)
WHERE NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE line = c.line);

CREATE OR REPLACE VIEW analytics.household_ties AS
SELECT month, household_id, line_a, line_b, weight, calls, nights, shared_account
FROM hearthline.household_ties JOIN hearthline.published USING (month, build_id)
WHERE NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE line = line_a)
  AND NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE line = line_b);

CREATE OR REPLACE VIEW analytics.household_events AS
SELECT
    month, household_id, event, e.line, other_household_id, reason,
    CASE WHEN previous.line IS NULL THEN previous_line END AS previous_line
FROM hearthline.household_events AS e JOIN hearthline.published USING (month, build_id)
LEFT JOIN hearthline.hidden_households USING (build_id, household_id)
LEFT JOIN hearthline.hidden_lines AS previous ON previous.line = previous_line
WHERE wholly IS NOT TRUE AND NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE line = e.line);

CREATE OR REPLACE VIEW analytics.households AS
SELECT
    month, household_id, CASE WHEN head.line IS NULL THEN head_line END AS head_line, size, accounts,
    home_antenna, community, first_month, lineage_id, people, people_elsewhere, home_site
FROM hearthline.households JOIN hearthline.published USING (month, build_id)
LEFT JOIN hearthline.hidden_households USING (build_id, household_id)
LEFT JOIN hearthline.hidden_lines AS head ON head.line = head_line
WHERE wholly IS NOT TRUE;
COMMENT ON COLUMN analytics.households.head_line IS 'The longest-standing line. NULL if it has opted out since.';
COMMENT ON COLUMN analytics.current_households.head_line IS 'The longest-standing line. NULL if it has opted out since.';

-- A household's income is one member's, and would give away that of a hidden one.
CREATE OR REPLACE VIEW analytics.household_income AS
SELECT
    month, household_id,
    CASE WHEN wholly IS NULL THEN high_lines END AS high_lines,
    CASE WHEN wholly IS NULL THEN category END AS category,
    CASE WHEN wholly IS NULL THEN band END AS band,
    CASE WHEN wholly IS NULL THEN p_high END AS p_high,
    CASE WHEN wholly IS NULL THEN source ELSE 'none' END AS source
FROM hearthline.household_income JOIN hearthline.published USING (month, build_id)
LEFT JOIN hearthline.hidden_households USING (build_id, household_id)
WHERE wholly IS NOT TRUE;
