-- The schemas `raw` and `graph`, for the database's owner. They show the published months.

CREATE SCHEMA IF NOT EXISTS raw;
CREATE SCHEMA IF NOT EXISTS graph;

-- Defines `hearthline.delivered_FEED`, the feed's rows in any delivery less its duplicates, and
-- `raw.FEED`, those of them that are published and name no line that has opted out.
CREATE PROCEDURE hearthline.define_raw_views(feed text, columns text, grouped text = '') LANGUAGE plpgsql AS $$
DECLARE
    delivered text := format('hearthline.%I', 'delivered_' || feed);
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE VIEW %s AS
        SELECT delivery_id AS _delivery_id, month, %s FROM hearthline.%I AS r
        WHERE NOT EXISTS (
            SELECT FROM hearthline.duplicates AS d
            WHERE (d.month, d.delivery_id, d.feed, d.file, d.file_row)
                = (r.month, r.delivery_id, %L, r.file, r.file_row)
        ) %s', delivered, columns, feed, feed, grouped);
    EXECUTE format(
        'CREATE OR REPLACE VIEW raw.%I AS SELECT %s FROM %s AS r
        WHERE _delivery_id IN (SELECT delivery_id FROM hearthline.builds WHERE state = ''published'') %s',
        feed,
        (
            SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = delivered::regclass AND attnum > 1
        ),
        delivered,
        (
            SELECT string_agg(
                format('AND NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE key = r.%I)', attname), ' ')
            FROM pg_attribute
            WHERE attrelid = delivered::regclass AND feed <> 'opt_out' AND atttypid = 'bigint'::regtype
              AND attname IN ('key', 'key_a', 'key_b', 'caller_key', 'callee_key')
        ));
END $$;

CREATE PROCEDURE hearthline.define_raw_subscribers() LANGUAGE plpgsql AS $$
DECLARE
    passed text := (
        SELECT string_agg(format(', %I AS %I', attname, substr(attname, 8)), '' ORDER BY attnum)
        FROM pg_attribute
        WHERE attrelid = 'hearthline.subscribers'::regclass AND starts_with(attname, 'passed_')
    );
BEGIN
    CALL hearthline.define_raw_views(
        'subscribers', concat('key, line, account, activated_on, address, machine', passed));
END $$;

CALL hearthline.define_raw_views('cdr', $$
    caller_key, callee_key, started_at, CASE WHEN is_text THEN 'sms' ELSE 'voice' END AS kind,
    duration_s, antenna, callee_antenna, service
$$);
CALL hearthline.define_raw_views('locations', 'key, observed_at, antenna');
CALL hearthline.define_raw_subscribers();
CALL hearthline.define_raw_views(
    'bank',
    $$
    key, client, income_month,
    CASE WHEN is_deposit THEN sum(income::numeric)::float8 ELSE max(income) END AS income, max(age) AS age
    $$,
    $$
    GROUP BY month, delivery_id, key, client, income_month, is_deposit,
        CASE WHEN NOT is_deposit THEN (file, file_row) END
    $$);
CALL hearthline.define_raw_views('antennas', 'antenna, latitude, longitude, site, area');
CALL hearthline.define_raw_views('known_households', 'key, household');
CALL hearthline.define_raw_views('opt_out', 'key, lifted');
CALL hearthline.define_raw_views('corrections', 'key_a, key_b, together');

CREATE VIEW graph.edges AS
SELECT
    month, key_a, key_b,
    calls_ab + calls_ba AS calls,
    texts_ab + texts_ba AS texts,
    seconds_ab::bigint + seconds_ba AS seconds,
    calls_ab, calls_ba, texts_ab, texts_ba, days
FROM hearthline.edges JOIN hearthline.published USING (month, build_id)
WHERE NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE key = key_a)
  AND NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE key = key_b);

-- For the setting `pass_through`.

CREATE PROCEDURE hearthline.add_subscriber_column(passed text) LANGUAGE plpgsql AS $$
BEGIN
    LOCK raw.subscribers;  -- and all that it reads, in a reader's order
    EXECUTE format('ALTER TABLE hearthline.subscribers ADD %I text', left('passed_' || passed, 63));
    CALL hearthline.define_raw_subscribers();
END $$;

-- The view keeps its columns in their order, and gains the one that is named, if any.
CREATE PROCEDURE hearthline.define_member_views(added text = NULL) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE VIEW analytics.household_members AS SELECT %s%s
            FROM hearthline.household_members AS m JOIN hearthline.published USING (month, build_id)
            LEFT JOIN hearthline.hidden_lines AS payer ON payer.line = m.account
            WHERE NOT EXISTS (SELECT FROM hearthline.hidden_lines WHERE line = m.line);
        CREATE OR REPLACE VIEW analytics.current_household_members AS
            SELECT * FROM analytics.household_members
            WHERE month = (SELECT max(month) FROM hearthline.published)',
        (
            SELECT string_agg(
                CASE WHEN attname = 'account' THEN 'CASE WHEN payer.line IS NULL THEN account END AS account'
                ELSE format('m.%I', attname) END,
                ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = 'analytics.household_members'::regclass
        ),
        ', m.' || quote_ident(added));
END $$;

CREATE PROCEDURE hearthline.add_member_column(passed text) LANGUAGE plpgsql AS $$
BEGIN
    LOCK analytics.current_household_members;  -- and all that it reads, in a reader's order
    EXECUTE format('ALTER TABLE hearthline.household_members ADD %I text', passed);
    CALL hearthline.define_member_views(passed);
    EXECUTE format(
        'COMMENT ON COLUMN analytics.household_members.%1$I IS %2$L;
        COMMENT ON COLUMN analytics.current_household_members.%1$I IS %2$L',
        passed, 'Passed through from the subscribers feed.');
END $$;
