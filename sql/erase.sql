-- Take the line in `erased_line` out of every build's results, mend the households that it leaves,
-- and apply the names in `renamed`. `homes` is left for the caller.
CREATE TEMP TABLE homes ON COMMIT DROP AS
SELECT month, build_id, household_id, (
    SELECT other.line FROM hearthline.household_members AS other
    WHERE (other.month, other.build_id, other.household_id) = (m.month, m.build_id, m.household_id)
      AND other.line <> m.line AND m.is_head
    ORDER BY other.activated_on, other.line LIMIT 1
) AS heir
FROM hearthline.household_members AS m WHERE line IN (TABLE erased_line);
ANALYZE homes;

DELETE FROM hearthline.household_members WHERE line IN (TABLE erased_line);
DELETE FROM hearthline.line_income WHERE line IN (TABLE erased_line);
DELETE FROM hearthline.household_events WHERE line IN (TABLE erased_line);
DELETE FROM hearthline.id_changes WHERE line IN (TABLE erased_line);
DELETE FROM hearthline.household_ties AS t USING homes AS h
WHERE (t.build_id, t.household_id) = (h.build_id, h.household_id)
  AND (line_a IN (TABLE erased_line) OR line_b IN (TABLE erased_line));

UPDATE hearthline.household_members AS m SET is_head = true
FROM homes AS h WHERE (m.build_id, m.line) = (h.build_id, h.heir);

CREATE TEMP TABLE remaining ON COMMIT DROP AS
SELECT build_id, household_id, line, is_head, account, category, band, p_high, source
FROM homes
JOIN hearthline.household_members USING (month, build_id, household_id)
JOIN hearthline.line_income USING (month, build_id, line);

UPDATE hearthline.households AS h SET head_line = r.head_line, size = r.size, accounts = r.accounts
FROM (
    SELECT
        build_id, household_id, min(line) FILTER (WHERE is_head) AS head_line, count(*) AS size,
        count(DISTINCT account) AS accounts
    FROM remaining GROUP BY build_id, household_id
) AS r
WHERE (h.build_id, h.household_id) = (r.build_id, r.household_id);

UPDATE hearthline.household_income AS h
SET (high_lines, category, band, p_high, source) = (r.high_lines, r.category, r.band, r.p_high, r.source)
FROM (
    SELECT DISTINCT ON (build_id, household_id) *,
        count(*) FILTER (WHERE category = 'high') OVER (PARTITION BY build_id, household_id) AS high_lines
    FROM remaining
    ORDER BY build_id, household_id, category, band DESC NULLS LAST, p_high DESC NULLS LAST, source, line
) AS r
WHERE (h.build_id, h.household_id) = (r.build_id, r.household_id);

CREATE TEMP TABLE emptied ON COMMIT DROP AS
SELECT build_id, household_id FROM homes EXCEPT SELECT build_id, household_id FROM remaining;
ANALYZE emptied;
DELETE FROM hearthline.households WHERE (build_id, household_id) IN (TABLE emptied);
DELETE FROM hearthline.household_income WHERE (build_id, household_id) IN (TABLE emptied);
DELETE FROM hearthline.household_events WHERE (build_id, household_id) IN (TABLE emptied);

UPDATE hearthline.builds SET figures = figures || jsonb_build_object(
    'lines', (figures -> 'lines')::int - 1,
    'households', (figures -> 'households')::int - (id IN (SELECT build_id FROM emptied))::int
) WHERE id IN (SELECT build_id FROM homes);

-- An account may be named for its holder's line.
UPDATE hearthline.household_members SET account = new FROM renamed
WHERE account = old AND old IN (TABLE erased_line);

DO $$
DECLARE
    target record;
BEGIN
    FOR target IN
        SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = oid
        WHERE relnamespace = 'hearthline'::regnamespace AND relkind = 'p'
          AND (attname LIKE '%household\_id' OR attname = 'lineage_id')
    LOOP
        EXECUTE format(
            'UPDATE hearthline.%I SET %2$I = new FROM renamed WHERE %2$I = old', target.relname, target.attname);
    END LOOP;
END $$;
