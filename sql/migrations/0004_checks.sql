-- The checks' tables. `hearthline.warehouse.tables` describes them.

CREATE TABLE hearthline.statistics (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    stage text,
    name text,
    value double precision,
    PRIMARY KEY (build_id, stage, name)
);

CREATE TABLE hearthline.profiles (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    name text,
    subject text,
    value double precision,
    out_of bigint,
    PRIMARY KEY (build_id, name, subject)
);
INSERT INTO hearthline.profiles
SELECT id, key, '', value::float8, NULL FROM hearthline.builds, jsonb_each(figures -> 'profile')
WHERE key IN ('subscribers', 'machines', 'active_antennas');
INSERT INTO hearthline.profiles
SELECT id, name, key, (value -> 'part')::float8, (value -> 'whole')::bigint
FROM hearthline.builds, unnest(ARRAY['filled', 'matched', 'own_pairs']) AS name, jsonb_each(
    CASE name WHEN 'own_pairs' THEN jsonb_build_object('', figures #> '{profile, own_pairs}')
    ELSE figures -> 'profile' -> name END)
WHERE value <> 'null';
ALTER TABLE hearthline.builds DROP figures;

-- Profiles did not say how full the passed-through columns were.
DO $$
DECLARE
    passed name;
BEGIN
    FOR passed IN
        SELECT attname FROM pg_attribute
        WHERE attrelid = 'hearthline.subscribers'::regclass AND starts_with(attname, 'passed_')
    LOOP
        EXECUTE format(
            'INSERT INTO hearthline.profiles
            SELECT id, ''passed_through'', %L, count(%I), count(*)
            FROM hearthline.builds JOIN hearthline.subscribers USING (month, delivery_id)
            WHERE state = ''published'' GROUP BY id', substr(passed, 8), passed);
    END LOOP;
END $$;

ALTER TABLE hearthline.checks ADD stage text;
UPDATE hearthline.checks SET stage = CASE WHEN name IN (
    'one_household', 'income_rows', 'household_sizes', 'id_churn', 'large_households', 'all_single',
    'weak_evidence'
) THEN 'results' ELSE 'delivery' END;
ALTER TABLE hearthline.checks ALTER stage SET NOT NULL;

CREATE TABLE hearthline.checked_stages (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    stage text,
    delivery_id bigint,
    input_digest text,
    PRIMARY KEY (build_id, stage)
);

-- An acceptance covers what it was last used for, by preference in the build that analysts see.
-- One whose month is under way or waiting has yet to meet its finding.
ALTER TABLE hearthline.acceptances
    ADD run_id text, ADD pending boolean NOT NULL DEFAULT false, ADD finding text;
UPDATE hearthline.acceptances AS a SET
    finding = (
        SELECT observed FROM hearthline.checks AS c JOIN hearthline.builds AS b ON b.id = c.build_id
        WHERE (b.month, c.name) = (a.month, a.name) AND c.accepted_because IS NOT NULL
        ORDER BY b.state = 'published' DESC, b.id DESC LIMIT 1
    ),
    pending = EXISTS (
        SELECT FROM hearthline.builds AS b WHERE b.month = a.month AND state IN ('running', 'waiting')
    );

ALTER TABLE hearthline.opt_outs ADD matched boolean NOT NULL DEFAULT false;

-- Raises unless the text is one query, and runs none of it. Users' suites may hold SQL.
CREATE FUNCTION hearthline.require_one_query(query text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    rows refcursor;
BEGIN
    OPEN rows FOR EXECUTE query;
    CLOSE rows;
END $$;
