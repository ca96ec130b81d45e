-- The analysts' read-only roles. hearthline runs this when it migrates and when it publishes. If
-- its user may not create roles, have an administrator create the two, and the grants follow.
DO $$
DECLARE
    households text[] := ARRAY[
        'months', 'check_results', 'id_changes', 'households', 'household_members', 'household_ties',
        'household_events', 'antennas', 'current_households', 'current_household_members',
        'areas', 'household_scores'
    ];
    income text[] := ARRAY[
        'line_income', 'household_income', 'current_line_income', 'current_household_income',
        'income_scores', 'income_thresholds', 'income_comparison', 'area_income'
    ];
    role text;
    view text;
BEGIN
    FOREACH role IN ARRAY ARRAY['hearthline_households', 'hearthline_income'] LOOP
        BEGIN
            IF to_regrole(role) IS NULL THEN
                EXECUTE format('CREATE ROLE %I NOLOGIN', role);
            END IF;
        EXCEPTION WHEN insufficient_privilege OR duplicate_object OR unique_violation THEN
            CONTINUE WHEN to_regrole(role) IS NULL;
        END;
        IF NOT has_schema_privilege(role, 'analytics', 'USAGE') THEN
            EXECUTE format('GRANT USAGE ON SCHEMA analytics TO %I', role);
        END IF;
        FOR view IN
            SELECT name FROM unnest(households || CASE WHEN role = 'hearthline_income' THEN income END) AS name
            WHERE NOT has_table_privilege(role, 'analytics.' || name, 'SELECT')
        LOOP
            EXECUTE format('GRANT SELECT ON analytics.%I TO %I', view, role);
        END LOOP;
    END LOOP;
END $$;
