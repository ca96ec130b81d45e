-- VACUUM now tells when no reader can see a replaced build: `hearthline.warehouse.visibility`.
ALTER TABLE hearthline.builds DROP retired_in;

-- A new passed-through column waits only for those who read its own table.

-- Locks the views alone. LOCK would take every table that they read too, such as `published`.
-- Name them from the outermost in, as a query locks them, so that the two can't deadlock.
CREATE PROCEDURE hearthline.lock_views(VARIADIC views text[]) LANGUAGE plpgsql AS $$
DECLARE
    view regclass;
BEGIN
    FOREACH view IN ARRAY views LOOP
        EXECUTE format('ALTER VIEW %s ALTER month DROP DEFAULT', view);  -- it has none
    END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE hearthline.add_subscriber_column(passed text) LANGUAGE plpgsql AS $$
BEGIN
    CALL hearthline.lock_views('raw.subscribers', 'hearthline.delivered_subscribers');
    EXECUTE format('ALTER TABLE hearthline.subscribers ADD %I text', left('passed_' || passed, 63));
    CALL hearthline.define_raw_subscribers();
END $$;

CREATE OR REPLACE PROCEDURE hearthline.add_member_column(passed text) LANGUAGE plpgsql AS $$
BEGIN
    CALL hearthline.lock_views('analytics.current_household_members', 'analytics.household_members');
    EXECUTE format('ALTER TABLE hearthline.household_members ADD %I text', passed);
    CALL hearthline.define_member_views(passed);
    EXECUTE format(
        'COMMENT ON COLUMN analytics.household_members.%1$I IS %2$L;
        COMMENT ON COLUMN analytics.current_household_members.%1$I IS %2$L',
        passed, 'Passed through from the subscribers feed.');
END $$;

-- Detection unites the window's `monthly_places` itself.
DROP TABLE hearthline.places;
