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

-- Typed passed-through columns. The tables hold text, and the views convert it.

CREATE TABLE hearthline.passed_types (
    table_name text,
    column_name text,
    type text NOT NULL CHECK (type IN ('text', 'number', 'boolean')),
    decimal_mark text,
    PRIMARY KEY (table_name, column_name)
);

-- A month that was loaded while the column was text may hold anything. What is no number is NULL,
-- and so is one like 1.234, which can be read in two ways, unless the decimal mark is known.
CREATE FUNCTION hearthline.as_number(value text, decimal_mark text) RETURNS numeric IMMUTABLE PARALLEL SAFE
RETURN trim_scale(CASE
    WHEN value ~ '^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$' THEN CASE strpos(value, decimal_mark) > 0
        WHEN true THEN replace(value, ',', '.')
        WHEN false THEN translate(value, '.,', '')
    END
    WHEN value ~ '^[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]{1,3})?$' THEN replace(value, ',', '.')
    WHEN value ~ '^[+-]?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?$' THEN replace(value, ',', '')
    WHEN value ~ '^[+-]?[0-9]{1,3}(\.[0-9]{3})+(,[0-9]+)?$' THEN translate(value, ',.', '.')
END::numeric);

CREATE FUNCTION hearthline.as_boolean(value text) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN lower(value) IN ('y', 'yes', 't', 'true', '1') THEN true
    WHEN lower(value) IN ('n', 'no', 'f', 'false', '0') THEN false
END;

GRANT EXECUTE ON FUNCTION hearthline.as_number, hearthline.as_boolean TO PUBLIC;  -- for the views' readers

-- The SQL by which a view shows a column. `source` is how the view's query names the column.
CREATE FUNCTION hearthline.converted(of_table text, of_column text, source text) RETURNS text STABLE
RETURN coalesce(
    (
        SELECT CASE type
            WHEN 'number' THEN format('hearthline.as_number(%s, %L)', source, decimal_mark)
            WHEN 'boolean' THEN format('hearthline.as_boolean(%s)', source)
        END
        FROM hearthline.passed_types WHERE (table_name, column_name) = (of_table, of_column)
    ),
    source);

CREATE OR REPLACE PROCEDURE hearthline.define_raw_subscribers() LANGUAGE plpgsql AS $$
DECLARE
    passed text := (
        SELECT string_agg(
            format(', %s AS %I', hearthline.converted('subscribers', attname, quote_ident(attname)), substr(attname, 8)),
            '' ORDER BY attnum)
        FROM pg_attribute
        WHERE attrelid = 'hearthline.subscribers'::regclass AND starts_with(attname, 'passed_')
    );
BEGIN
    CALL hearthline.define_raw_views(
        'subscribers', concat('key, line, account, activated_on, address, machine', passed));
END $$;

-- The statements that define the two views of members. They keep their columns in their order,
-- and gain the one that is named, if any.
CREATE FUNCTION hearthline.member_views(added text = NULL) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN format(
        'CREATE OR REPLACE VIEW analytics.household_members AS SELECT %s
            FROM hearthline.household_members AS m JOIN hearthline.published USING (month, build_id)
            LEFT JOIN hearthline.hidden_lines AS payer ON payer.line = m.account
            WHERE NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE line = m.line);
        CREATE OR REPLACE VIEW analytics.current_household_members AS
            SELECT * FROM analytics.household_members
            WHERE month = (SELECT max(month) FROM hearthline.published)',
        (
            SELECT string_agg(
                CASE WHEN name = 'account' THEN 'CASE WHEN payer.line IS NULL THEN account END'
                ELSE hearthline.converted('household_members', name, 'm.' || quote_ident(name))
                END || ' AS ' || quote_ident(name),
                ', ' ORDER BY position NULLS LAST)
            FROM (
                SELECT attname::text, attnum FROM pg_attribute
                WHERE attrelid = 'analytics.household_members'::regclass
                UNION ALL SELECT added, NULL WHERE added IS NOT NULL
            ) AS columns (name, position)
        ));
END $$;

CREATE OR REPLACE PROCEDURE hearthline.define_member_views(added text = NULL) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE hearthline.member_views(added);
END $$;

-- Postgres can't change the type of a view's column. So the views of a table are dropped and made
-- again, with the comments and grants that they had.
CREATE PROCEDURE hearthline.retype_views(of_table text) LANGUAGE plpgsql AS $$
DECLARE
    views text[] := CASE of_table
        WHEN 'subscribers' THEN ARRAY['raw.subscribers', 'hearthline.delivered_subscribers']
        ELSE ARRAY['analytics.current_household_members', 'analytics.household_members']
    END;
    definition text := CASE of_table
        WHEN 'subscribers' THEN 'CALL hearthline.define_raw_subscribers()'
        ELSE hearthline.member_views()
    END;
    as_they_were text;
BEGIN
    WITH parts AS (  -- each view, and each of its columns
        SELECT view, NULL AS name, obj_description(oid, 'pg_class') AS comment, relacl AS rights
        FROM unnest(views) AS view JOIN pg_class ON oid = view::regclass
        UNION ALL
        SELECT view, quote_ident(attname), col_description(attrelid, attnum), attacl
        FROM unnest(views) AS view JOIN pg_attribute ON attrelid = view::regclass
    )
    SELECT string_agg(statement, '; ') INTO as_they_were FROM (
        SELECT format('COMMENT ON %s IS %L', coalesce('COLUMN ' || view || '.' || name, 'VIEW ' || view), comment)
        FROM parts
        UNION ALL
        SELECT format(
            'GRANT %s %s ON %s TO %s %s', privilege_type, '(' || name || ')', view,
            CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
            CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM parts, aclexplode(rights)
    ) AS statements (statement);
    EXECUTE 'DROP VIEW ' || array_to_string(views, ', ');
    EXECUTE definition;
    EXECUTE as_they_were;
END $$;
