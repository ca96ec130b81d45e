-- What tasks handed on in JSON columns gets columns and tables of its own.
-- `hearthline.warehouse.tables` describes them.

ALTER TABLE hearthline.files
    ADD layout text, ADD modified_ns bigint, ADD manifest_rows bigint, ADD position int,
    ADD day_first boolean;
UPDATE hearthline.files SET
    layout = extract ->> 'layout',
    modified_ns = (extract ->> 'modified_ns')::bigint,
    manifest_rows = (extract ->> 'manifest_rows')::bigint,
    position = (extract ->> 'position')::int;

CREATE TABLE hearthline.file_faults (
    delivery_id bigint,
    file int,
    check_name text,
    observed text NOT NULL,
    PRIMARY KEY (delivery_id, file, check_name),
    FOREIGN KEY (delivery_id, file) REFERENCES hearthline.files ON DELETE CASCADE
);
INSERT INTO hearthline.file_faults
SELECT delivery_id, number, key, value FROM hearthline.files, jsonb_each_text(faults);
ALTER TABLE hearthline.files DROP extract, DROP faults;
ALTER TABLE hearthline.rejects REPLICA IDENTITY FULL;

CREATE TABLE hearthline.finished_tasks (
    delivery_id bigint REFERENCES hearthline.deliveries ON DELETE CASCADE,
    task text,
    part int,
    PRIMARY KEY (delivery_id, task, part)
);

CREATE TABLE hearthline.build_inputs (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    delivery_id bigint,
    PRIMARY KEY (build_id, delivery_id)
);
INSERT INTO hearthline.build_inputs
SELECT id, value::bigint FROM hearthline.builds, jsonb_each_text(deliveries);
ALTER TABLE hearthline.builds DROP deliveries, ADD run_id text;
ALTER TABLE hearthline.builds RENAME recipe TO input_digest;

CREATE TABLE hearthline.hidden_lines (
    key bigint NOT NULL,
    line text COLLATE "C" UNIQUE
);
CREATE INDEX ON hearthline.hidden_lines (key);
ALTER TABLE hearthline.hidden_lines REPLICA IDENTITY FULL;

CREATE TABLE hearthline.hidden_households (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    household_id text COLLATE "C",
    wholly boolean NOT NULL,
    PRIMARY KEY (build_id, household_id)
);

-- A build that was under way starts again when its run goes on, so its tables are not kept.
UPDATE hearthline.builds SET input_digest = NULL WHERE published_at IS NULL;
DO $$
DECLARE
    found record;
BEGIN
    FOR found IN
        SELECT oid::regclass AS name, relispartition OR relkind = 'p' AS kept FROM pg_class
        WHERE relnamespace = 'hearthline'::regnamespace
          AND (relkind = 'p' OR relkind = 'r' AND relname ~ '_\d+$')
    LOOP
        EXECUTE format(
            CASE WHEN found.kept THEN 'ALTER TABLE %s REPLICA IDENTITY FULL' ELSE 'DROP TABLE %s' END,
            found.name);
    END LOOP;
END $$;
