-- Persons and sites. Months that are published already have NULL in the new columns.

CREATE TABLE hearthline.persons (
    build_id bigint NOT NULL, month date NOT NULL,
    activated_on date,
    key bigint NOT NULL,
    person bigint NOT NULL,
    chain bigint NOT NULL,
    stated bigint,
    first_month date,
    last_month date NOT NULL,
    reissued boolean NOT NULL
) PARTITION BY RANGE (month, build_id);
ALTER TABLE hearthline.persons REPLICA IDENTITY FULL;

CREATE TABLE hearthline.antenna_sites (
    build_id bigint NOT NULL, month date NOT NULL,
    latitude double precision,
    longitude double precision,
    antenna text NOT NULL,
    site text,
    area text
) PARTITION BY RANGE (month, build_id);
ALTER TABLE hearthline.antenna_sites REPLICA IDENTITY FULL;

-- The next month and `explain` read these, so each published build gets an empty partition.
DO $$
DECLARE
    build record;
    parent text;
BEGIN
    FOR build IN SELECT id, month FROM hearthline.builds WHERE published_at IS NOT NULL LOOP
        FOREACH parent IN ARRAY ARRAY['persons', 'antenna_sites'] LOOP
            EXECUTE format(
                'CREATE TABLE hearthline.%1$I PARTITION OF hearthline.%2$I (month DEFAULT %3$L, build_id DEFAULT %4$s)
                FOR VALUES FROM (%3$L, %4$s) TO (%3$L, %5$s);
                ALTER TABLE hearthline.%1$I REPLICA IDENTITY FULL',
                parent || '_' || build.id, parent, build.month, build.id, build.id + 1);
        END LOOP;
    END LOOP;
END $$;

CREATE TABLE hearthline.opted_out_persons (
    key bigint PRIMARY KEY,
    person bigint NOT NULL,
    month date NOT NULL
);

CREATE TABLE hearthline.erased_persons (
    person bigint PRIMARY KEY
);

-- `pass_through` could once name a column `person_id`. Its values stay, under another name.
DO $$
BEGIN
    IF EXISTS (
        SELECT FROM pg_attribute
        WHERE attrelid = 'hearthline.household_members'::regclass AND attname = 'person_id'
    ) THEN
        ALTER TABLE hearthline.household_members RENAME person_id TO delivered_person_id;
        ALTER VIEW analytics.household_members RENAME person_id TO delivered_person_id;
        ALTER VIEW analytics.current_household_members RENAME person_id TO delivered_person_id;
    END IF;
END $$;

ALTER TABLE hearthline.groups ADD home_site text, ADD moved boolean, ADD people_elsewhere real;
ALTER TABLE hearthline.income_evidence ADD over_inferred_link boolean;
ALTER TABLE hearthline.household_members ADD person_id text;
ALTER TABLE hearthline.households ADD people int, ADD people_elsewhere double precision, ADD home_site text;
ALTER TABLE hearthline.household_events ADD previous_line text;
ALTER TABLE hearthline.detection_scores
    ADD sites int,
    ADD placeholders int,
    ADD expected_f1 double precision,
    ADD held_out_f1_low double precision,
    ADD held_out_f1_high double precision;

-- New columns go last, after any passed-through ones, so that analysts' own views keep working.
DO $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT * FROM (VALUES
            ('household_members', 'person_id'),
            ('households', 'people, people_elsewhere, home_site'),
            ('household_events', 'previous_line')
        ) AS added (view, columns)
    LOOP
        EXECUTE format(
            'CREATE OR REPLACE VIEW analytics.%1$I AS SELECT %2$s, %3$s
            FROM hearthline.%1$I JOIN hearthline.published USING (month, build_id)',
            added.view,
            (
                SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = ('analytics.' || added.view)::regclass
            ),
            added.columns);
    END LOOP;
END $$;
COMMENT ON VIEW analytics.household_members IS 'One row per subscriber line and month. It also has the passed-through subscriber columns.';
COMMENT ON COLUMN analytics.household_members.is_head IS 'The household''s longest-standing line. A new number counts from its person''s former one.';
COMMENT ON COLUMN analytics.household_members.person_id IS 'The same for one person''s SIMs, and after a change of number. It is stated by the subscribers feed, or else inferred.';
COMMENT ON COLUMN analytics.households.people IS 'Persons among its lines.';
COMMENT ON COLUMN analytics.households.people_elsewhere IS 'The expected number of residents on other networks. NULL if the month''s calls can''t tell.';
COMMENT ON COLUMN analytics.households.home_site IS 'The mast where its lines spend most nights, as named in antennas.';
COMMENT ON COLUMN analytics.household_events.event IS 'formed, ended, joined, left, renumbered, moved, head_changed, split_from, merged_into or succeeds.';
COMMENT ON COLUMN analytics.household_events.previous_line IS 'For renumbered: the number that the person gave up. NULL if it was erased.';

DO $$
DECLARE
    base text;
    field record;
BEGIN
    FOREACH base IN ARRAY ARRAY['household_members', 'households'] LOOP
        EXECUTE format(
            'CREATE OR REPLACE VIEW analytics.%I AS SELECT * FROM analytics.%I
            WHERE month = (SELECT max(month) FROM hearthline.published)', 'current_' || base, base);
        FOR field IN
            SELECT attname, col_description(attrelid, attnum) AS comment
            FROM pg_attribute WHERE attrelid = ('analytics.' || base)::regclass
        LOOP
            EXECUTE format(
                'COMMENT ON COLUMN analytics.%I.%I IS %L', 'current_' || base, field.attname, field.comment);
        END LOOP;
    END LOOP;
END $$;

CREATE OR REPLACE VIEW analytics.months AS
SELECT
    s.month, b.revision, b.published_at, s.is_stale, counts.lines, counts.households,
    cuts.cut AS income_cut,
    cuts.bands AS income_bands,
    overall.auc AS income_auc,
    overall.calibration_error AS income_calibration_error,
    overall.coverage AS income_coverage,
    detection.held_out_f1 AS household_f1,
    detection.account_f1,
    ARRAY(SELECT note FROM hearthline.notes WHERE build_id = b.id ORDER BY topic, position) AS notes,
    b.settings,
    (
        SELECT jsonb_object_agg(name, checksum) FROM hearthline.files WHERE delivery_id = b.delivery_id
    ) AS input_checksums,
    detection.expected_f1,
    detection.held_out_f1_low AS household_f1_low,
    detection.held_out_f1_high AS household_f1_high
FROM hearthline.served AS s
JOIN hearthline.builds AS b ON b.id = s.build_id
JOIN hearthline.household_counts AS counts USING (build_id)
JOIN hearthline.income_cuts AS cuts USING (build_id)
JOIN hearthline.detection_scores AS detection USING (build_id)
LEFT JOIN (SELECT * FROM hearthline.income_scores WHERE scope = 'overall') AS overall USING (build_id);
COMMENT ON COLUMN analytics.months.expected_f1 IS 'The pairwise F1 that the households probably reach, estimated without labels.';
COMMENT ON COLUMN analytics.months.household_f1_low IS 'The lower end of the 95% interval of household_f1.';
COMMENT ON COLUMN analytics.months.household_f1_high IS 'Its upper end.';

CREATE VIEW analytics.antennas AS
SELECT month, antenna, site, area, latitude, longitude
FROM hearthline.antenna_sites JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.antennas IS 'One row per month and antenna that is listed, or was used in the month''s window.';
COMMENT ON COLUMN analytics.antennas.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.antennas.antenna IS 'The antenna, as delivered.';
COMMENT ON COLUMN analytics.antennas.site IS 'Its mast: as stated, or named for its position, or for its first antenna. NULL for a placeholder.';
COMMENT ON COLUMN analytics.antennas.area IS 'The operator''s own region, as stated.';
COMMENT ON COLUMN analytics.antennas.latitude IS 'In degrees, as listed.';
COMMENT ON COLUMN analytics.antennas.longitude IS 'In degrees, as listed.';
